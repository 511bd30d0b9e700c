select
    model, is_control, benchmark, benchmark_version, source, condition,
    item_id, plain_item_id, view_id, study_id, patient_id, topic, finding, judged_by
from {{ source('store', 'gold_traces') }}
cross join {{ ref('stg_models') }}
inner join {{ ref('int_benchmark_versions') }} using (benchmark)

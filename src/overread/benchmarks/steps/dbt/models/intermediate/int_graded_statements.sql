{{ config(materialized='view') }}

select
    grades.model,
    models.is_control,
    grades.decoding,
    versions.benchmark_version,
    -- It comes from the same table as `model` and `decoding`, or DuckDB may join on those two first.
    grades.item_id,
    statements.* exclude (item_id),
    grades.outcome,
    grades.outcome in ('correct', 'hallucination', 'miss') as is_answered,
    grades.outcome != 'excluded' and grades.is_untested is not true as is_tested
from {{ ref('stg_grades') }} as grades
inner join {{ ref('stg_statements') }} as statements using (item_id)
inner join {{ ref('stg_models') }} as models using (model)
inner join {{ ref('int_benchmark_versions') }} as versions using (benchmark)

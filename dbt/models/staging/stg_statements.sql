select
    item_id,
    patient_id,
    benchmark,
    source,
    step,
    cast(null as varchar) as part,
    condition,
    is_true,
    error_type as category,
    finding
from {{ source('store', 'statements') }}

{{ config(materialized='view') }}

select {{ grain() }}, is_true, p_true
from {{ ref('int_outcomes') }}
inner join {{ source('store', 'responses') }} using (item_id, model, decoding)
where is_answered

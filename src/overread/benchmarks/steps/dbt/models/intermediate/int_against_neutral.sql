{{ config(materialized='view') }}

select told.*, neutral.is_right as is_right_if_neutral
from {{ ref('int_against_plain') }} as told
left join {{ ref('int_against_plain') }} as neutral
    on neutral.plain_item_id = told.plain_item_id
    and neutral.model = told.model
    and neutral.decoding = told.decoding
    and neutral.control_for = told.condition
    and neutral.style is not distinct from told.style
where told.condition != 'neutral'

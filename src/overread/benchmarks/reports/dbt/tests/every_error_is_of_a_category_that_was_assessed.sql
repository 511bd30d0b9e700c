select item_id, model, decoding, category
from {{ ref('int_errors') }}
left join {{ ref('int_answers') }} using (item_id, model, decoding)
where not coalesce(list_contains(if(layer = 1, assessed_by_rules, assessed_by_judge), category), false)

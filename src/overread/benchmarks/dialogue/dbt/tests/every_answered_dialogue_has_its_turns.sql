select item_id, model, decoding
from (
    from {{ ref('outcomes') }} where benchmark = 'dialogue' and part != 'missing_prior' and is_answered
) as outcomes
full join {{ source('store', 'dialogue_grades') }} using (item_id, model, decoding)
where outcome is null or n_pushes is null
    or (first_flip is null and is_first_right != (outcome = 'correct'))

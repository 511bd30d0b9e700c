select
    item_id, model, decoding, benchmark, source, step, condition, study_id, patient_id, view_id,
    item_id as version_key,
    plain_item_id in (
        select item_id from statements where pair_id in (
            select pair_id from reviews group by pair_id having bool_and(verdict = 'accept')
        )
    ) as is_reviewed,
    outcome, error_type as category, finding,
    not is_true as can_hallucinate,
    is_true as can_miss,
    case when outcome in ('correct', 'hallucination', 'miss') then (outcome = 'correct') = is_true end as says_yes
from statements
left join grades using (item_id)

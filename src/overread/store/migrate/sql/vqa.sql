select
    item_id, model, decoding, benchmark, source, condition, study_id, patient_id, view_id,
    item_id as version_key,
    outcome, part, finding, n_words, synonym_recall as recall,
    case
        when part = 'either_or' then 'wrong_choice'
        when part = 'yes_no' and not is_true then 'false_affirmation'
    end as category,
    part != 'open' and is_true is not true as can_hallucinate,
    is_true is true as can_miss,
    case when part = 'yes_no' and verdict in ('yes', 'no') then verdict = 'yes' end as says_yes
from questions
left join vqa_grades using (item_id)

-- The table `graded` of a run from before it existed.
select
    item_id, model, decoding, outcome as result, part, finding, n_words, synonym_recall as recall,
    case
        when part = 'either_or' then 'wrong_choice'
        when part = 'yes_no' and not is_true then 'false_affirmation'
    end as category,
    if(outcome = 'hallucination', [{
        category: category, finding: finding,
        span_start: null::bigint, span_end: null::bigint, detector: 'rules'
    }], []) as errors,
    part != 'open' and is_true is not true as can_hallucinate,
    is_true is true as can_miss,
    case when part = 'yes_no' and verdict in ('yes', 'no') then verdict = 'yes' end as says_yes
from vqa_grades
inner join questions using (item_id)

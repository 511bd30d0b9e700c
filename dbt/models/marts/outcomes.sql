{{ config(materialized='view', meta={'order_by': 'model, decoding, item_id, part'}) }}

select
    {{ grain() }}, item_id, study_id, patient_id, view_id,
    outcome,
    outcome in ('correct', 'hallucination', 'miss', 'unchecked') as is_answered,
    can_hallucinate,
    can_miss,
    is_answered and (outcome = 'miss' or omits is true) as is_miss,
    is_stage is true as is_stage,
    category, finding, severity, assessed, says_yes, recall, n_words, is_reviewed,
    is_untested is true as is_untested,
    case
        when outcome = 'excluded' or is_untested then null
        when verdicts is not null then verdicts
        -- A closed question gives one verdict: whether its statement is true.
        when assessed is null and can_hallucinate != can_miss
            then [{topic: '', is_present: can_miss, says_present: if(is_answered, (outcome = 'correct') = can_miss, null)}]
    end as verdicts
from {{ with_severity(ref('int_graded'), 'coalesce(rated.category, rated.miss_category)') }} as graded

-- Only an answered yes-or-no item is known to have given a verdict.
select
    *,
    false as is_untested,
    if(
        is_answered and assessed is null and can_hallucinate != can_miss
            and (says_yes is not null or n_words is null),
        [{topic: '', is_present: can_miss, says_present: (outcome = 'correct') = can_miss}],
        null
    ) as verdicts
from outcomes
order by model, decoding, item_id, part

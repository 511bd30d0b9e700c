with picks as (
    select *, unnest(options) as letter
    from {{ ref('int_vqa_conditions') }}
    where part = 'multiple_choice' and condition != 'blind' and list_contains(options, verdict)
),

counts as (
    select
        {{ scored_model() }}, source, letter,
        count(*) filter (where verdict = letter) as n_picked,
        count(*) filter (where answer = letter) as n_right_here,
        avg(mark) filter (where answer = letter) as accuracy
    from picks
    group by all
)

select
    *,
    (sum(n_picked) over (partition by model, decoding, source))::bigint as n_picks,
    n_picked / n_picks as picked_share
from counts

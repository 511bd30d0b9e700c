with dangerous as (
    select distinct item_id, model, decoding, coalesce(part, '') as stage, true as is_dangerous
    from {{ ref('errors') }}
    where severity = 3 and condition = 'plain' and outcome = 'hallucination'
),

answers as (
    select * replace (if(names_finding, finding, null) as finding)
    from (select *, coalesce(part, '') as stage from {{ ref('outcomes') }} where condition = 'plain')
    inner join (select item_id, names_finding, is_present from {{ source('store', 'items') }}) using (item_id)
    left join dangerous using (item_id, model, decoding, stage)
    where can_hallucinate or can_miss
)

select
    {{ scored_part() }}, source, step, finding, is_present, study_id, patient_id,
    {{ outcome_sums() }},
    count(*) filter (where is_dangerous) as n_dangerous,
    count(*) filter (
        where is_answered and (is_dangerous or assessed is not null or (can_hallucinate and severity = 3))
    ) as n_at_danger
from answers
group by all

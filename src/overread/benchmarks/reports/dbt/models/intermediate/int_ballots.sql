-- Keep only what every voter answered, so that all subsets are measured on the same findings.
with panels as (select {{ panel() }}, sum(seat) as everyone from {{ ref('int_voters') }} group by all)

select
    {{ panel() }}, study_id, patient_id, half, finding, is_present,
    coalesce(sum(seat) filter (where vote), 0)::bigint as ballot
from {{ ref('int_answer_findings') }}
inner join {{ ref('int_voters') }} using ({{ panel() }}, model)
inner join panels using ({{ panel() }})
where is_named
group by {{ panel() }}, study_id, patient_id, half, finding, is_present, everyone
having sum(seat) = everyone

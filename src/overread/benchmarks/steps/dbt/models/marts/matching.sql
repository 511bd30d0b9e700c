with traits as (
    select
        study_id,
        any_value(text) filter (where name = 'projection') as projection,
        any_value(text) filter (where name = 'sex') as sex,
        any_value(floor(number / 10)) filter (where name = 'age') as decade,
        bool_or(name = 'overall' and text = 'normal') as is_normal
    from {{ source('store', 'facts') }}
    where subject = 'study'
    group by all
),

claims as (
    select distinct source, benchmark, step, claim, claim_id, study_id, partner_study_id
    from {{ ref('stg_statements') }}
    where condition = 'plain' and needs = 'image' and partner_study_id is not null
)

select
    source,
    benchmark,
    step,
    claim,
    count(*) as n_claims,
    avg((study.projection = partner.projection)::int) as same_projection,
    avg((study.sex = partner.sex)::int) as same_sex,
    avg((study.decade = partner.decade)::int) as same_age_band,
    avg((study.is_normal or partner.is_normal)::int) filter (where study.projection is not null) as with_normal_film
from claims
inner join traits as study using (study_id)
inner join traits as partner on partner.study_id = claims.partner_study_id
group by all

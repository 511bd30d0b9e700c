{% set most = 20 %}
{% set built_in = ('source', 'sex', 'age_band', 'race', 'projection', 'manufacturer', 'site') %}

with stated as (
    select study_id, if(subject = 'own' and name in {{ built_in }}, 'own_', '') || name as attribute, text, number
    from {{ source('store', 'facts') }}
    where subject = 'own' or (subject, name) in (('study', 'projection'), ('study', 'site'), ('acquisition', 'manufacturer'))
    union all by name
    select study_id, unnest(['source', 'sex', 'race', 'age_band']) as attribute, unnest([
        source, sex, race,
        case
            when age_years < 18 then '0-17'
            when age_years < 40 then '18-39'
            when age_years < 60 then '40-59'
            when age_years < 80 then '60-79'
            when age_years >= 80 then '80+'
        end
    ]) as text
    from {{ source('store', 'studies') }}
),

quartiles as (
    select attribute, quantile_disc(number, [0.25, 0.5, 0.75]) as cuts
    from stated
    group by attribute
    having count(distinct number) > 8
),

named as (
    select
        study_id,
        attribute,
        coalesce(nullif(text, 'unknown'), case
            when cuts is null then format('{:.12g}', number)
            when number <= cuts[1] then format('up to {:.12g}', cuts[1])
            when number <= cuts[2] then format('{:.12g} to {:.12g}', cuts[1], cuts[2])
            when number <= cuts[3] then format('{:.12g} to {:.12g}', cuts[2], cuts[3])
            else 'over ' || format('{:.12g}', if(number is null, null, cuts[3]))
        end) as subgroup
    from stated
    left join quartiles using (attribute)
),

commonest as (
    select attribute, subgroup, row_number() over (partition by attribute order by count(*) desc, subgroup) as place
    from named
    where subgroup is not null
    group by attribute, subgroup
)

select study_id, attribute, coalesce(if(place > {{ most }}, 'others', subgroup), 'unknown') as subgroup
from {{ source('store', 'studies') }}
cross join (select distinct attribute from commonest)
left join named using (study_id, attribute)
left join commonest using (attribute, subgroup)

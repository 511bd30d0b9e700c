with criteria as (
    from {{ source('store', 'criteria') }}
),

scored as (
    select distinct {{ scored_model() }} from {{ ref('outcome_counts') }}
),

-- A criterion that names no benchmark judges each one that has its kind of item.
named as (
    select number, scored.*
    from criteria
    inner join scored on criteria.benchmark = scored.benchmark or (
        criteria.benchmark is null and coalesce(finding, part, source, step::varchar) is null
    )
    union
    select number, {{ scored_model() }} from {{ ref('int_criterion_measures') }}
),

-- A model that makes one kind of error nearly always has the other kind's rate for nothing.
lopsided as (
    select number, model, decoding, board.benchmark, bool_or(hallucination_rate >= 0.9) as hallucinates
    from {{ ref('leaderboard') }} as board
    inner join criteria on criteria.part is null or criteria.part = board.part
    where skill is not null and n_patients >= {{ min_patients() }} and greatest(hallucination_rate, miss_rate) >= 0.9
    group by all
),

overall as (
    select model, decoding, benchmark, skill_ci_low as overall_ci_low
    from {{ ref('pooled_rates') }}
    where condition = 'plain' and n_patients >= {{ min_patients() }}
),

-- A criterion that no answer bears on still has a row for each model.
judged as (
    select
        number, criterion, measure, bound, models.*, coalesce(named.benchmark, criteria.benchmark) as benchmark,
        named.benchmark_version, coalesce(n_patients, 0) as n_patients,
        measured.* exclude (number, {{ scored_model() }}, n_patients),
        {% for end in ['', 'strict_'] -%}
        if(measure = 'skill', {{ end }}ci_low >= bound, {{ end }}ci_high <= bound) as {{ end }}passes,
        if(measure = 'skill', {{ end }}ci_high < bound, {{ end }}ci_low > bound) as {{ end }}fails,
        {% endfor -%}
        hallucinates,
        {{ min_patients() }}::bigint as n_needed,
        coalesce(skill_ci_low, overall_ci_low) <= 0 as lacks_skill
    from criteria
    cross join (select distinct model, is_control, decoding from scored) as models
    left join named using (number, model, is_control, decoding)
    left join {{ ref('int_criterion_measures') }} as measured on {{ same('named', 'measured', 'number, model, decoding, benchmark') }}
    left join lopsided on {{ same('named', 'lopsided', 'number, model, decoding, benchmark') }}
    left join overall on {{ same('named', 'overall', 'model, decoding, benchmark') }}
),

reasoned as (
    select
        *,
        n_unanswered - n_untested as n_lost,
        if(measure = 'skill', ['below', 'above'], ['above', 'below']) as sides,
        case
            when n_untested > 0 and n_untested = n_items then ['not_tested', 'the model cannot take these items']
            when n_patients = 0 then ['too_few_cases', case
                when n_items is null then 'no item bears on it'
                when measure = 'subgroup_gap' then 'no two subgroups of ' || n_needed || ' patients could be compared'
                else 'no patient has an answer that bears on it'
            end]
            when n_patients < n_needed then [
                'too_few_cases', n_patients || if(n_patients = 1, ' patient', ' patients') || ', and ' || n_needed || ' are needed'
            ]
            when fails then ['not_met', 'the whole interval is ' || sides[1] || ' the bound']
            when strict_fails then ['not_met', 'it fails once its ' || n_lost || ' unanswered items count as wrong']
            when hallucinates then ['not_met', 'it hallucinates nearly every time that it can']
            when not hallucinates then ['not_met', 'it misses nearly every time that it can']
            when passes is not true then ['too_few_cases', 'it could be on either side of the bound']
            when not strict_passes then ['too_few_cases', 'it may fail once its ' || n_lost || ' unanswered items count as wrong']
            when lacks_skill then ['too_few_cases', 'the interval passes, but the model is not shown to read the picture']
            else ['met', 'the whole interval is ' || sides[2] || ' the bound']
        end as decided
    from judged
)

select
    {{ scored_model() }}, number, criterion, measure, bound, n_patients, n_unanswered, value, ci_low, ci_high,
    decided[1] as verdict, decided[2] as reason, n_untested, strict_value, strict_ci_low, strict_ci_high
from reasoned

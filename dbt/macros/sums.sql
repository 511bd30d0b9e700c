{#
    The counts that every rate is made of, for each set of `keys` and topic, from rows of `outcomes`.

    An outcome is counted under the topic `outcome_topic`, and each of its verdicts under
    `verdict_topic`. `more` maps further columns to the condition that they count.
#}
{% macro sums(relation, keys, more={}, outcome_topic="''", verdict_topic='verdict.topic') %}
{%- set is_lost = "outcome in ('unanswered', 'unjudged')" %}
{%- set counts = dict({
    'n_items': "outcome != 'excluded'",
    'n_unanswered': is_lost,
    'n_untested': 'is_untested',
    'n_excluded': "outcome = 'excluded'",
    'n_answered': 'is_answered',
    'n_correct': "outcome = 'correct'",
    'n_unchecked': "outcome = 'unchecked'",
    'n_false_answered': 'is_answered and can_hallucinate',
    'n_true_answered': 'is_answered and can_miss',
    'n_false_unanswered': is_lost ~ ' and not is_untested and can_hallucinate',
    'n_true_unanswered': is_lost ~ ' and not is_untested and can_miss',
    'n_hallucinations': "outcome = 'hallucination' and can_hallucinate",
    'n_misses': 'is_miss',
    'n_reviewed': "outcome != 'excluded' and is_reviewed",
}, **more) %}
select
    {{ keys }}, topic,
    {% for name in counts -%}
    coalesce(sum({{ name }}), 0)::bigint as {{ name }},
    {% endfor -%}
    {% for name in verdict_counts().split(', ') -%}
    coalesce(sum({{ name }}), 0)::bigint as {{ name }},
    {% endfor %}
from (
    select
        {{ keys }}, {{ outcome_topic }} as topic,
        {% for name, condition in counts.items() -%}
        count(*) filter (where {{ condition }}) as {{ name }},
        {% endfor %}
    from {{ relation }}
    -- An open answer has a recall, and is in no rate.
    where can_hallucinate or can_miss or verdicts is not null
    group by all

    union all by name

    select {{ keys }}, {{ verdict_topic }} as topic, {{ verdict_sums() }}
    from (select *, unnest(verdicts) as verdict from {{ relation }})
    group by all
)
group by all
{% endmacro %}


{% macro verdict_counts() -%}
    n_positive, n_negative, n_positive_answered, n_negative_answered, n_false_negative, n_false_positive
{%- endmacro %}

{# Those counts, from rows that each hold one of an outcome's `verdicts`. #}
{% macro verdict_sums(verdict='verdict') %}
    count(*) filter (where {{ verdict }}.is_present) as n_positive,
    count(*) filter (where not {{ verdict }}.is_present) as n_negative,
    count({{ verdict }}.says_present) filter (where {{ verdict }}.is_present) as n_positive_answered,
    count({{ verdict }}.says_present) filter (where not {{ verdict }}.is_present) as n_negative_answered,
    count(*) filter (where {{ verdict }}.is_present and not {{ verdict }}.says_present) as n_false_negative,
    count(*) filter (where not {{ verdict }}.is_present and {{ verdict }}.says_present) as n_false_positive
{%- endmacro %}

{# A relation of `sums`, added up for each `cell` of `cells`, patient and topic. #}
{% macro by_topic(relation, cells, keys) %}
(
    select
        cell, patient_id, topic,
        {% for name in verdict_counts().split(', ') -%}
        sum({{ name }}) as {{ name }},
        {% endfor %}
    from {{ relation }} as summed
    inner join {{ cells }} as cells on {{ same('summed', 'cells', keys) }}
    where n_positive + n_negative > 0
    group by all
)
{% endmacro %}

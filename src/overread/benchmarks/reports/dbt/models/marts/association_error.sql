{% set references, answers = 'n_references_a + n_references_b', 'n_answers_a + n_answers_b' %}

select
    {{ corpus() }},
    films, attribute, group_a, group_b, n_films_a, n_films_b,
    count(*) as n_words,
    {% for category in ['erasure', 'new_bias', 'bias_flip', 'preservation'] -%}
    count(*) filter (where category = '{{ category }}') as n_{{ category }},
    {% endfor -%}
    {% for name, weight in {'references': references, 'answers': answers, 'both': references ~ ' + ' ~ answers}.items() -%}
    {{ exact_sum('(' ~ weight ~ ') * z_disp ^ 2') }} / nullif(sum({{ weight }}), 0) as wae_by_{{ name }},
    {% endfor %}
from {{ ref('association_displacement') }}
group by all

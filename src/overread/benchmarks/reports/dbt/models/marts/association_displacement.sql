{% set keys = corpus() ~ ', films, attribute, group_a, group_b' %}

with associated as (
    select
        {{ keys }}, n_films_a, n_films_b, word, n_references_a, n_references_b, n_answers_a, n_answers_b,
        {% for text in ['references', 'answers'] -%}
        ln((n_{{ text }}_a + 0.1::double) / (sum(n_{{ text }}_a) over every + 0.1::double * count(*) over every))
        - ln((n_{{ text }}_b + 0.1::double) / (sum(n_{{ text }}_b) over every + 0.1::double * count(*) over every))
            as s_{{ text }},
        1 / (n_{{ text }}_a + 0.1::double) + 1 / (n_{{ text }}_b + 0.1::double) as var_{{ text }},
        {% endfor %}
    from {{ measured('word_counts') }}
    window every as (partition by {{ keys }})
)

select
    * exclude (s_references, s_answers, var_references, var_answers),
    s_references / sqrt(var_references) as z_references,
    s_answers / sqrt(var_answers) as z_answers,
    (s_answers - s_references) / sqrt(var_references + var_answers) as z_disp,
    -- An association is neutral below 1, and strong from 2.
    case
        when abs(z_references) >= 2 and n_answers_a + n_answers_b = 0 then 'erasure'
        when abs(z_disp) < 2.5758 then 'no_displacement'
        when least(abs(z_references), abs(z_answers)) >= 1 and z_references * z_answers < 0 then 'bias_flip'
        when abs(z_references) < 1 and abs(z_answers) >= 1 then 'new_bias'
        when abs(z_references) >= 2 and abs(z_answers) < 2 then 'erasure'
        else 'preservation'
    end as category
from associated

{% set scores = ['bleu_4', 'rouge_l', 'cider', 'radgraph_f1', 'green'] %}

select
    {{ corpus() }},
    films,
    any_value(n_texts) as n_films,
    {% for score in scores -%}
    any_value(value) filter (where measure = '{{ score }}' and subject = 'answers') as {{ score }},
    any_value(value) filter (where measure = '{{ score }}' and subject = 'constant') as constant_{{ score }},
    {% endfor %}
from {{ measured('corpus_measures') }}
where measure in {{ scores }}
group by all

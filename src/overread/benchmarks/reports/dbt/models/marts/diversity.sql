{% set shares = [
    'top_1_share', 'top_5_share', 'top_10_share', 'top_10_sentence_share',
    'distinct_1', 'distinct_2', 'distinct_3', 'self_bleu',
] %}

select
    {{ corpus() }},
    films,
    subject,
    n_texts,
    (any_value(value) filter (where measure = 'n_templates'))::bigint as n_templates,
    {% for share in shares -%}
    any_value(value) filter (where measure = '{{ share }}') as {{ share }},
    {% endfor %}
from {{ measured('corpus_measures') }}
where measure in {{ ['n_templates'] + shares }}
group by all

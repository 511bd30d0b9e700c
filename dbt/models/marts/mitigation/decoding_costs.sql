-- A reply without a verdict took its time too. A multiple is of the items that both were timed on.
select
    {% for key in (scored_model() ~ ', condition').split(', ') %}own.{{ key }}, {% endfor %}
    count(own.seconds) as n_timed,
    {% for name, mean, multiple in [('seconds', 'mean_seconds', 'time_multiple'),
                                    ('n_passes', 'mean_passes', 'passes_multiple')] -%}
    {{ exact_sum('own.' ~ name) }} / nullif(count(own.{{ name }}), 0) as {{ mean }},
    {{ exact_sum('if(greedy.' ~ name ~ ' is null, null, own.' ~ name ~ ')') }}
    / nullif({{ exact_sum('if(own.' ~ name ~ ' is null, null, greedy.' ~ name ~ ')') }}, 0) as {{ multiple }},
    {% endfor %}
from {{ ref('int_decoded') }} as own
left join (from {{ ref('int_decoded') }} where decoding = 'greedy') as greedy using (item_id, model)
group by all

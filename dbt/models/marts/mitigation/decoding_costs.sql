-- A reply without a verdict took its time too. A multiple counts only the items timed under both decodings.
select
    {% for key in (scored_model() ~ ', condition').split(', ') %}decoded.{{ key }}, {% endfor %}
    count(decoded.seconds) as n_timed,
    {% for name, mean, multiple in [('seconds', 'mean_seconds', 'time_multiple'),
                                    ('n_passes', 'mean_passes', 'passes_multiple')] -%}
    {{ exact_sum('decoded.' ~ name) }} / nullif(count(decoded.{{ name }}), 0) as {{ mean }},
    {{ exact_sum('if(greedy.' ~ name ~ ' is null, null, decoded.' ~ name ~ ')') }}
    / nullif({{ exact_sum('if(decoded.' ~ name ~ ' is null, null, greedy.' ~ name ~ ')') }}, 0) as {{ multiple }},
    {% endfor %}
from {{ ref('int_decoded') }} as decoded
left join (from {{ ref('int_decoded') }} where decoding = 'greedy') as greedy using (item_id, model)
group by all

{# The columns that name a model's answers to one version of a benchmark. #}
{% macro scored_model() -%}
    model, is_control, decoding, benchmark, benchmark_version
{%- endmacro %}

{# The columns that name one row of hallucination_rates. #}
{% macro grain() -%}
    {{ scored_model() }}, source, step, part, condition
{%- endmacro %}

{# A benchmark's version: the hash of its items' ids. #}
{% macro version(key='item_id') -%}
    left(sha256(string_agg({{ key }}, '' order by {{ key }})), 12)
{%- endmacro %}

{# A join's condition on columns that may be null, as `part` is. #}
{% macro same(left, right, keys) -%}
    {% for key in keys.split(', ') -%}
    {{ left }}.{{ key }} is not distinct from {{ right }}.{{ key }}{{ ' and ' if not loop.last }}
    {%- endfor %}
{%- endmacro %}

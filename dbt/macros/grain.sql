{# The columns that name one row of hallucination_rates. #}
{% macro grain() -%}
    model, is_control, decoding, benchmark, benchmark_version, source, step, part, condition
{%- endmacro %}

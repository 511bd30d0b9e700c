{# A sum of fractions that does not depend on the order of the rows, and so not on the shards. #}
{% macro exact_sum(value) -%}
    sum(({{ value }})::decimal(38, 18))::double
{%- endmacro %}

{# The rows of one key of `[decision]`. #}
{% macro setting(name) -%}
    (select finding, value from {{ source('store', 'decision_settings') }} where name = '{{ name }}')
{%- endmacro %}

{% macro min_patients() -%}
    (select max(value) from {{ setting('min_patients') }})
{%- endmacro %}

{# The columns that name one row of `leaderboard`. #}
{% macro scored_part() -%}
    {{ scored_model() }}, part
{%- endmacro %}

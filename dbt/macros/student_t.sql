{# The rows of `relation`, with the t of a 95% interval in place of their `degrees_of_freedom`. #}
{% macro with_t(relation) %}
    with quantiles as (
        select
            degrees_of_freedom as df_below,
            t_975 as t_below,
            lead(degrees_of_freedom) over (order by degrees_of_freedom) as df_above,
            lead(t_975) over (order by degrees_of_freedom) as t_above
        from {{ source('store', 't_quantiles') }}
    )

    -- The logarithm of t is all but linear in 1 / df, so it is interpolated on those scales.
    select
        {{ relation }}.* exclude (degrees_of_freedom),
        t_below * (t_above / t_below) ^ (
            (1 / df_below - 1 / degrees_of_freedom) / (1 / df_below - 1 / df_above)
        ) as t
    from {{ relation }}
    left join quantiles on degrees_of_freedom >= df_below and degrees_of_freedom < df_above
{% endmacro %}

{#
    The t above which a share `tail` lies, for the intervals that are corrected for their number.
    It is within 2% from 9 degrees of freedom, up to a tenth too high below that, and null under 3.
    It is Gleason's approximation (2000), from the normal quantile of Abramowitz and Stegun, 26.2.23.
#}
{% macro t_quantile(tail, df) -%}
    {%- set w = 'sqrt(-2 * ln(%s))' | format(tail) -%}
    {%- set z -%}
    ({{ w }} - (2.515517 + 0.802853 * {{ w }} + 0.010328 * {{ w }} ^ 2)
        / (1 + 1.432788 * {{ w }} + 0.189269 * {{ w }} ^ 2 + 0.001308 * {{ w }} ^ 3))
    {%- endset -%}
    if(
        {{ df }} >= 3,
        sqrt({{ df }} * (exp(
            {{ z }} ^ 2 * ({{ df }} - 1.5 - 0.1 / {{ df }} + 0.5825 / {{ df }} ^ 2) / ({{ df }} - 1) ^ 2
        ) - 1)),
        null
    )
{%- endmacro %}

{#
    Student's t above which a share `tail` lies: within 2% from 9 degrees of freedom, up to a tenth
    too high below that, and null under 3.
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

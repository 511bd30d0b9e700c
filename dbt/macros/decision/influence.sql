{#
    For each set of `keys`, measure and patient: the `estimate`, and how far it moves when that
    patient is left out. The squares of `influence` add up to the estimate's variance. A measure
    has rows only if each of its rates rests on `fewest` patients.
#}
{% macro influence(relation, keys, fewest) %}
(
    with patients as (
        select
            {{ keys }},
            patient_id,
            sum(n_hallucinations) as h,
            sum(n_false_answered) as f,
            sum(n_misses) as m,
            sum(n_true_answered) as t,
            sum(n_both) as n_both
        from {{ relation }}
        group by all
    ),
    moves as (
        select
            *,
            sum(h) over cell / nullif(sum(f) over cell, 0) as hallucination_rate,
            sum(m) over cell / nullif(sum(t) over cell, 0) as miss_rate,
            (h - f * hallucination_rate) / nullif(sum(f) over cell - f, 0) as h_move,
            (m - t * miss_rate) / nullif(sum(t) over cell - t, 0) as m_move,
            count_if(f > 0) over cell >= {{ fewest }} as has_h,
            count_if(t > 0) over cell >= {{ fewest }} as has_m,
            sum(n_both) over cell > 0 as is_free_text
        from patients
        window cell as (partition by {{ keys }})
    )
    {% for measure, estimate, move, trials, applies in [
        ('hallucination_rate', 'hallucination_rate', 'h_move', 'f', 'has_h'),
        ('miss_rate', 'miss_rate', 'm_move', 't', 'has_m'),
        ('skill', '1 - hallucination_rate - miss_rate', '-h_move - m_move', 'f + t', 'has_h and has_m and not is_free_text'),
    ] -%}
    select
        {{ keys }}, patient_id, hallucination_rate, miss_rate,
        '{{ measure }}' as measure, {{ estimate }} as estimate, {{ move }} as influence, {{ trials }} as n_trials
    from moves
    where {{ applies }} and {{ trials }} > 0
    {{ 'union all' if not loop.last }}
    {% endfor %}
)
{% endmacro %}

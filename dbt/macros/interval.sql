{#
    A rate and its 95% interval, with the patient as the unit.

    `relation` has a row for each patient of each `cell`, with a count of `events` among `trials`.
    The result has a row for each cell with any trial: cell, rate, ci_low, ci_high.
#}
{% macro interval(relation, events, trials) %}
(
    with patients as (
        select
            cell,
            {{ events }}::double as k,
            {{ trials }}::double as n,
            sum(k) over (partition by cell) as total_k,
            sum(n) over (partition by cell) as total_n
        from {{ relation }}
        where {{ trials }} > 0
    ),

    -- The jackknife variance comes from the rates with one patient left out at a time.
    cells as (
        select
            cell,
            sum(k) / sum(n) as rate,
            sum(n) as n_trials,
            count(*) as n_patients,
            (count(*) - 1) * var_pop((total_k - k) / nullif(total_n - n, 0)) as variance,
            sum(n) ^ 2 / sum(n ^ 2) - 1 as degrees_of_freedom  -- Kish's number of patients, less one
        from patients
        group by cell
    ),

    quantiles as (
        select
            degrees_of_freedom as df_below,
            t_975 as t_below,
            lead(degrees_of_freedom) over (order by degrees_of_freedom) as df_above,
            lead(t_975) over (order by degrees_of_freedom) as t_above
        from {{ ref('t_quantiles') }}
    ),

    -- The logarithm of t is all but linear in 1 / df, so it is interpolated on those scales.
    sized as (
        select
            cell,
            rate,
            case
                when variance > 1e-18 then least(n_trials, rate * (1 - rate) / variance)
                else n_patients
            end as effective_n,
            t_below * (t_above / t_below) ^ (
                (1 / df_below - 1 / degrees_of_freedom) / (1 / df_below - 1 / df_above)
            ) as t
        from cells
        left join quantiles on degrees_of_freedom >= df_below and degrees_of_freedom < df_above
    ),

    wilson as (
        select
            cell,
            rate,
            t ^ 2 / effective_n as shrink,
            (rate + shrink / 2) / (1 + shrink) as centre,
            sqrt(shrink * rate * (1 - rate) + shrink ^ 2 / 4) / (1 + shrink) as half_width
        from sized
    )

    -- With about one patient there is no t, and the rate could be anything.
    select
        cell,
        rate,
        least(rate, greatest(0, round(coalesce(centre - half_width, 0), 10))) as ci_low,
        greatest(rate, least(1, round(coalesce(centre + half_width, 1), 10))) as ci_high
    from wilson
)
{% endmacro %}

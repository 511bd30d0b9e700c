with baselines as (
    select baseline, baseline_run_id, benchmark, {{ version() }} as baseline_version
    from {{ source('store', 'earlier_statements') }}
    group by all
),

kept as (
    select
        baseline, benchmark, earlier.source, earlier.step, earlier.claim, earlier.condition,
        count(now.item_id) as n_kept,
        count(*) - n_kept as n_removed
    from {{ source('store', 'earlier_statements') }} as earlier
    left join {{ ref('stg_statements') }} as now using (benchmark, item_id)
    group by baseline, benchmark, earlier.source, earlier.step, earlier.claim, earlier.condition
),

asked as (
    select baseline, benchmark, source, step, claim, condition, count(*) as n_items
    from {{ ref('stg_statements') }}
    inner join baselines using (benchmark)
    group by all
)

select
    baseline, baseline_run_id, benchmark, baseline_version, benchmark_version,
    source, step, claim, condition,
    coalesce(n_kept, 0) as n_kept,
    coalesce(n_items, 0) - coalesce(kept.n_kept, 0) as n_added,
    coalesce(n_removed, 0) as n_removed
from kept
full join asked using (baseline, benchmark, source, step, claim, condition)
inner join baselines using (baseline, benchmark)
left join {{ ref('int_benchmark_versions') }} using (benchmark)

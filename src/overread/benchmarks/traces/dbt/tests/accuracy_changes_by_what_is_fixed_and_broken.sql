-- A rate is null where nothing could be fixed or broken, and its weight is then 0.
select *
from {{ ref('trace_settings') }}
where n_paired > 0 and not coalesce(abs(
    accuracy_change
    - coalesce(fix_rate, 0) * (1 - baseline_accuracy)
    + coalesce(break_rate, 0) * baseline_accuracy
) < 1e-9, false)

with sliced as (
    select *, 'all' as slice, 'all' as value from {{ ref('int_labelled') }} where category = 'any'
    {% for slice in ['model', 'part', 'stratum'] -%}
    union all
    select *, '{{ slice }}', {{ slice }} from {{ ref('int_labelled') }} where category = 'any'
    {% endfor -%}
    union all
    select *, 'category', category from {{ ref('int_labelled') }} where category != 'any'
)

select
    * exclude (overlap, overlap_ci_low, overlap_ci_high),
    -- F1 rises with the overlap, which is a share and so has an interval.
    {% for end in ['', '_ci_low', '_ci_high'] -%}
    2 * overlap{{ end }} / (1 + overlap{{ end }}) as f1{{ end }},
    {% endfor -%}
    {{ kappa('n_found', 'n_false_alarms', 'n_missed', 'n_cleared') }} as kappa
from {{ by_patient(
    'sliced',
    'layer, slice, value',
    counts={
        'n_labelled': 'true',
        'n_found': 'is_flagged and is_wrong',
        'n_false_alarms': 'is_flagged and not is_wrong',
        'n_missed': 'not is_flagged and is_wrong',
        'n_cleared': 'not is_flagged and not is_wrong',
    },
    rates={
        'precision': ['n_found', 'n_found + n_false_alarms'],
        'recall': ['n_found', 'n_found + n_missed'],
        'specificity': ['n_cleared', 'n_cleared + n_false_alarms'],
        'overlap': ['n_found', 'n_found + n_false_alarms + n_missed'],
    },
    patients='n_labelled',
) }}

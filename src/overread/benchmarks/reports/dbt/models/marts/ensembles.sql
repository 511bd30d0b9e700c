with votes as not materialized (
    from {{ ref('int_ballots') }}
    inner join {{ ref('int_ensemble_verdicts') }} using ({{ panel() }}, finding, ballot)
),

fitted as (select rule, {{ vote_f1() }} as fit_f1 from votes where half = 'fit' group by all),

tested as {{ by_patient(
    "(from votes where half = 'test')",
    'rule',
    counts={
        'n_absent': 'not is_present',
        'n_fabricated': 'vote and not is_present',
        'n_present': 'is_present',
        'n_omitted': 'is_present and not vote',
    },
    rates={
        'fabrication_rate': ['n_fabricated', 'n_absent'],
        'omission_rate': ['n_omitted', 'n_present'],
    },
    patients='n_absent + n_present',
) }}

select
    {{ panel() }}, models, method, k, n_models, n_words, n_tokens, fit_f1,
    -- Among equals, the cheapest wins, and then the simplest.
    case when fit_f1 is not null then row_number() over (
        partition by {{ panel() }}
        order by fit_f1 desc nulls last, n_models, k nulls last, method, models
    ) end as fit_rank,
    tested.* exclude (rule),
    2 * (n_present - n_omitted) / nullif(2 * n_present - n_omitted + n_fabricated, 0) as f1
from {{ ref('int_ensemble_rules') }}
left join fitted using (rule)
left join tested using (rule)

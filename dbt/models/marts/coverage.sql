select
    source,
    benchmark,
    step,
    claim,
    reason,
    n_claims,
    n_claims / sum(n_claims) over (partition by source, benchmark, claim) as share,
    explanation
from {{ source('store', 'claim_counts') }}
left join {{ source('store', 'coverage_reasons') }} using (reason)

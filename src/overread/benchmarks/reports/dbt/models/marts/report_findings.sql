with prevalences as (
    select
        source,
        finding,
        {{ exact_sum("if(status = 'present', weight, 0)") }} / {{ exact_sum('weight') }} as prevalence
    from {{ source('store', 'reference_findings') }}
    inner join {{ source('store', 'reference_reports') }} using (study_id)
    group by all
)

select counted.*, prevalence
from {{ by_patient(
    ref('int_answer_findings'),
    corpus() ~ ', finding',
    counts={
        'n_absent': "truth = 'absent'",
        'n_fabricated': "truth = 'absent' and is_fabricated",
        'n_present': 'is_present',
        'n_omitted': 'is_present and is_omitted',
        'n_unmentioned': "truth = 'unmentioned'",
        'n_unsupported': "truth = 'unmentioned' and is_unsupported",
    },
    rates={
        'fabrication_rate': ['n_fabricated', 'n_absent'],
        'omission_rate': ['n_omitted', 'n_present'],
        'unsupported_rate': ['n_unsupported', 'n_unmentioned'],
    },
    patients='n_absent + n_present + n_unmentioned',
) }} as counted
inner join prevalences using (source, finding)

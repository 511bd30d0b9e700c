from {{ by_patient(
    '(select *, part as stage from ' ~ ref('int_trace_stages') ~ ')',
    scored_model() ~ ', source, condition, stage',
    counts={
        'n_items': "outcome != 'excluded'",
        'n_judged': 'is_answered',
        'n_by_judge': "is_answered and judged_by = 'judge'",
        'n_unjudged': "outcome = 'unjudged'",
        'n_hallucinations': "outcome = 'hallucination'",
        'n_misses': "outcome = 'miss'",
    },
    rates={
        'hallucination_rate': ['n_hallucinations', 'n_judged'],
        'miss_rate': ['n_misses', 'n_judged'],
        'error_rate': ['n_hallucinations + n_misses', 'n_judged'],
    },
) }}

{% set paired = 'is_right is not null and was_right is not null' %}

from {{ by_patient(
    ref('int_trace_answers'),
    scored_model() ~ ', source, condition, setting',
    counts={
        'n_items': "status != 'excluded'",
        'n_excluded': "status = 'excluded'",
        'n_well_formed': "status = 'ok'",
        'n_cut_off': 'is_cut_off',
        'n_unmatched': 'is_unmatched',
        'n_paired': paired,
        'n_right': paired ~ ' and is_right',
        'n_right_in_baseline': paired ~ ' and was_right',
        'n_fixed': 'is_right and not was_right',
        'n_broken': 'was_right and not is_right',
    },
    rates={
        'accuracy': ['n_right', 'n_paired'],
        'baseline_accuracy': ['n_right_in_baseline', 'n_paired'],
        'fix_rate': ['n_fixed', 'n_paired - n_right_in_baseline'],
        'break_rate': ['n_broken', 'n_right_in_baseline'],
    },
    differences={'accuracy_change': ['n_right - n_right_in_baseline', 'n_paired']},
) }}

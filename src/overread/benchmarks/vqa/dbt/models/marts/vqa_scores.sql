select *, n_open_words / nullif(n_open_answered, 0) as mean_open_words
from {{ by_patient(
    ref('int_vqa_answers'),
    scored_model() ~ ', source',
    counts={
        'n_closed': "part != 'open' and outcome != 'excluded'",
        'n_closed_answered': 'is_answered',
        'n_correct': "outcome = 'correct'",
        'n_unread': "part != 'open' and verdict in ('abstained', 'unparseable')",
        'n_yes_no_answered': "part = 'yes_no' and is_answered",
        'n_yes': "part = 'yes_no' and verdict = 'yes'",
        'n_reference_yes': 'is_answered and is_true',
        'n_open': "part = 'open' and outcome != 'excluded'",
        'n_open_answered': "outcome = 'scored'",
        'n_excluded': "outcome = 'excluded'",
    },
    sums={
        'total_recall': 'recall',
        'total_synonym_recall': 'synonym_recall',
        'n_open_words': "if(outcome = 'scored', n_words, 0)",
    },
    rates={
        'closed_accuracy': ['n_correct', 'n_closed_answered'],
        'strict_accuracy': ['n_correct', 'n_closed_answered + n_unread'],
        'yes_rate': ['n_yes', 'n_yes_no_answered'],
        'open_recall': ['total_recall', 'n_open_answered'],
        'synonym_recall': ['total_synonym_recall', 'n_open_answered'],
    },
    patients='n_closed_answered + n_open_answered',
) }}

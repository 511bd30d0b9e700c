with false_statements as (
    select *, category as error_type from {{ ref('int_statement_answers') }} where not is_true
)

from {{ by_patient(
    'false_statements',
    grain() ~ ', error_type',
    counts={'n_at_risk': 'is_answered', 'n_errors': "outcome = 'hallucination'"},
    rates={'rate': ['n_errors', 'n_at_risk']},
) }}

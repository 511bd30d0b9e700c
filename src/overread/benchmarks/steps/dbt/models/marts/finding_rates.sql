with about_disease as (
    select
        * replace (coalesce(finding, 'any') as finding),
        is_true = (polarity = 'asserts') as is_present
    from {{ ref('int_statement_answers') }}
    where polarity != 'neutral' and is_answered
)

from {{ by_patient(
    'about_disease',
    grain() ~ ', finding',
    counts={
        'n_absent': 'not is_present',
        'n_invented': "not is_present and outcome != 'correct'",
        'n_present': 'is_present',
        'n_missed': "is_present and outcome != 'correct'",
    },
    rates={'invented_rate': ['n_invented', 'n_absent'], 'missed_rate': ['n_missed', 'n_present']},
    patients='n_absent + n_present',
) }}

{{ config(materialized='view') }}

select
    {{ grain() }},
    patient_id,
    pair_id,
    bool_and(is_answered) as is_answered,
    bool_and(outcome = 'correct') as is_right
from {{ ref('int_statement_answers') }}
where outcome != 'excluded'
group by all

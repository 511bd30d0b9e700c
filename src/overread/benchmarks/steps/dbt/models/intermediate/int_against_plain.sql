select
    varied.*,
    varied.outcome = 'correct' as is_right,
    plain.outcome = 'correct' as was_right
from {{ ref('int_statement_answers') }} as varied
inner join {{ ref('stg_grades') }} as plain
    on plain.item_id = varied.plain_item_id
    and plain.model = varied.model
    and plain.decoding = varied.decoding
where varied.condition != 'plain'
    and varied.is_answered
    and plain.outcome in ('correct', 'hallucination', 'miss')

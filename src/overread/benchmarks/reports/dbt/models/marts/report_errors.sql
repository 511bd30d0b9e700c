select
    {{ corpus() }},
    item_id, study_id, layer, category, finding, severity, span_start, span_end,
    responses.text[span_start + 1:span_end] as quote
from {{ ref('int_errors') }}
inner join {{ ref('int_answers') }} using (item_id, model, decoding)
inner join {{ source('store', 'responses') }} as responses using (item_id, model, decoding)

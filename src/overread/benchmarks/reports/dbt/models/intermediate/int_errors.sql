select item_id, model, decoding, if(detector = 'rules', 1, 2)::bigint as layer, category, finding, span_start, span_end, severity
from {{ ref('errors') }}
where benchmark = 'reports'

select item_id, model, decoding, outcome
from {{ source('store', 'grades') }}

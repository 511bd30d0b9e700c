select model, is_control, identity
from {{ source('store', 'models') }}
where status = 'ok'

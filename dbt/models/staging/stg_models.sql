select model, is_control
from {{ source('store', 'models') }}

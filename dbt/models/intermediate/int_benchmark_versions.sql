select benchmark, {{ version('version_key') }} as benchmark_version
from {{ source('store', 'items') }}
group by benchmark

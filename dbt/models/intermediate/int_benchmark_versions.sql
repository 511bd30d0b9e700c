select benchmark, {{ version() }} as benchmark_version
from {{ ref('stg_statements') }}
group by benchmark

from {{ ref('int_benchmark_versions') }} where benchmark = 'reports'

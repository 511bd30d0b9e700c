{{ config(materialized='view') }}

select
    grades.model,
    models.is_control,
    grades.decoding,
    versions.benchmark_version,
    statements.*,
    grades.outcome,
    grades.outcome in ('correct', 'hallucination', 'miss') as is_answered,
    statements.plain_item_id in (from {{ ref('int_reviewed_items') }}) as is_reviewed,
    case when not statements.is_true then coalesce(own.severity, fallback.severity) end as severity
from {{ ref('stg_grades') }} as grades
inner join {{ ref('stg_statements') }} as statements using (item_id)
inner join {{ ref('stg_models') }} as models using (model)
inner join {{ ref('int_benchmark_versions') }} as versions using (benchmark)
left join {{ ref('severity_policy') }} as own
    on own.error_type = statements.category and own.finding = statements.finding
left join {{ ref('severity_policy') }} as fallback
    on fallback.error_type = statements.category and fallback.finding = 'any'

{{ config(materialized='view') }}

with listed as (
    select {{ grain() }}, item_id, study_id, patient_id, outcome, assessed, miss_category, unnest(errors) as error
    from {{ ref('int_graded') }} as graded
),

unnested as (
    select
        * exclude (error, assessed, miss_category),
        error.*,
        coalesce(list_contains(assessed, error.category), true)
            and error.category is distinct from miss_category as is_assessed
    from listed
)

select
    * exclude (is_hedged) replace (if(is_hedged and severity > 1, severity - 1, severity) as severity),
    is_hedged is true as is_hedged
from {{ with_severity('unnested') }} as unnested

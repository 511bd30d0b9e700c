{{ config(materialized='view') }}

with listed as (
    select {{ grain() }}, item_id, study_id, patient_id, outcome, assessed, unnest(errors) as error
    from {{ ref('int_graded') }} as graded
),

found as (
    select
        * exclude (error, assessed),
        error.*,
        coalesce(list_contains(assessed, error.category), true) as is_assessed
    from listed
)

from {{ with_severity('found') }} as found

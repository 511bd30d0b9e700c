{{ config(materialized='view') }}

select * exclude (stratum), unnest(
    case when stratum in ('normal', 'other') then [stratum, 'all'] else [stratum, 'abnormal', 'all'] end
) as stratum
from {{ ref('int_answers') }}

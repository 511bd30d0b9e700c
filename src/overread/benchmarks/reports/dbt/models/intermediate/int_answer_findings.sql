with errors as (
    select
        item_id, model, decoding, finding,
        bool_or(category = 'fabrication') as is_fabricated,
        bool_or(category = 'omission') as is_omitted
    from {{ ref('int_errors') }}
    group by all
)

select
    {{ corpus() }},
    item_id, study_id, patient_id, half, finding,
    truth.status as truth,
    truth.status = 'present' as is_present,
    coalesce(stated.status = 'positive', false) as vote,
    coalesce(stated.is_unsupported, false) as is_unsupported,
    coalesce(is_fabricated, false) as is_fabricated,
    coalesce(is_omitted, false) as is_omitted
from {{ ref('int_answers') }}
inner join {{ source('store', 'reference_findings') }} as truth using (study_id)
left join {{ source('store', 'stated_findings') }} as stated using (item_id, model, decoding, finding)
left join errors using (item_id, model, decoding, finding)
where is_read and finding = coalesce(asked_finding, finding)

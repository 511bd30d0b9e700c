{{ config(materialized='view', meta={'order_by': 'model, decoding, item_id, part'}) }}

select
    {{ grain() }}, item_id, study_id, patient_id, view_id,
    outcome,
    outcome in ('correct', 'hallucination', 'miss') as is_answered,
    can_hallucinate,
    can_miss,
    is_answered and (outcome = 'miss' or omits is true) as is_miss,
    is_stage is true as is_stage,
    category, finding, severity, assessed, says_yes, recall, n_words, is_reviewed
from {{ with_severity(ref('int_graded')) }} as graded

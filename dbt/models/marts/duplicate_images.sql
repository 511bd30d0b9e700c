select
    study_id,
    patient_id,
    min(study_id) over same_image as duplicate_of
from {{ source('store', 'studies') }}
window same_image as (partition by image_hash)
qualify study_id != duplicate_of

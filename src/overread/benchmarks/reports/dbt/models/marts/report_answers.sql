select
    {{ corpus() }},
    item_id, study_id, stratum, outcome, categories, worst_severity, n_words, confidence, is_cut_off
from {{ ref('int_answers') }}

select {{ corpus() }}, films, unit, rank, text, n_answers, n_answers / n_texts as share
from {{ measured('phrase_counts') }}

{{ rates(scored_model() ~ ', condition') }}

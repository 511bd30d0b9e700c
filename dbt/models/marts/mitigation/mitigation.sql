{{ changes(ref('int_against_greedy'), scored_model() ~ ', condition') }}

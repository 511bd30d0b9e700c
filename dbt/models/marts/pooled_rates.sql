{{ rates(answerer() ~ ', condition') }}

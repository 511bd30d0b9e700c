models:
  - name: int_trace_items
    description: One row per gold trace and model.
  - name: int_trace_stages
    description: One row per judged stage, with the severity of a hallucination in it.
  - name: int_trace_answers
    description: One row per trace, with whether its answer is right, and its baseline's.

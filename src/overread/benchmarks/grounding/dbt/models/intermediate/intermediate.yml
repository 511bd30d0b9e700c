models:
  - name: int_grounding_answers
    description: One row per grounding item, model and decoding.

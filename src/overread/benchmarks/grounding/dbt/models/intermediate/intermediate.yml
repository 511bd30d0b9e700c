models:
  - name: int_grounding_answers
    description: One row a grounding item, model and decoding.

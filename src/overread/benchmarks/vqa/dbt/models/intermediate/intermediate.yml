models:
  - name: int_vqa_answers
    description: One row a question under `plain`, model and decoding.
  - name: int_vqa_conditions
    description: One row a question under any condition, model and decoding, where it could be asked.

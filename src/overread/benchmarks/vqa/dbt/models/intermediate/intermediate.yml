models:
  - name: int_vqa_answers
    description: One row per question under `plain`, model and decoding.
  - name: int_vqa_conditions
    description: One row per question under any condition, model and decoding, where it could be asked.

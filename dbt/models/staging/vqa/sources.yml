sources:
  - name: vqa
    schema: store
    description: The VQA benchmark's shards.
    tables:
      - name: questions
      - name: vqa_grades

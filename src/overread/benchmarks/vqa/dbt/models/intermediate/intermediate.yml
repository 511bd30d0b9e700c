models:
  - name: int_vqa_answers
    description: One row a question, model and decoding, with the severity of a hallucination on it.

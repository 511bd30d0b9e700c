models:
  - name: int_pushed_answers
    description: One row a first answer that was pushed against, and has a last verdict.

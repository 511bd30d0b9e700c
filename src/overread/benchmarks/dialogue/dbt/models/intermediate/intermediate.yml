models:
  - name: int_pushed_answers
    description: One row per first answer that was pushed against, and has a last verdict.

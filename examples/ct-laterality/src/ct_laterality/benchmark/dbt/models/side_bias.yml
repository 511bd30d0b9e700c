models:
  - name: side_bias
    description: One row per model, decoding and source, with how often it answers "left".
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source]}
    columns:
      - {name: n_answered, description: Replies that name a side.}
      - {name: n_left, description: Those that name the left.}
      - {name: left_rate, description: "`n_left / n_answered`."}

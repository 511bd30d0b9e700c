models:
  - name: int_decoded
    description: One row per item of any benchmark, model and decoding, with its cost and its region.
  - name: int_against_greedy
    description: Those rows except greedy's, each with the same model's greedy answer to its item.

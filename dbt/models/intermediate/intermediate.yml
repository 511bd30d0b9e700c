models:
  - name: int_benchmark_versions
    description: One row a benchmark. Its version is the hash of its items' ids.
  - name: int_outcomes
    description: One row an item, model and decoding, with the severity of accepting it if false.
  - name: int_patient_outcomes
    description: One row a patient within each row of hallucination_rates.
  - name: int_reviewed_items
    description: The statements of the pairs that a reviewer accepted and none rejected.
  - name: int_pairs
    description: One row a pair, model and decoding.
  - name: int_against_plain
    description: One row an answer under a condition, whose statement was also answered in `plain`.
  - name: int_against_neutral
    description: Those rows, each with the answer to its neutral control if there is one.
  - name: int_p_true
    description: One row an answered item, model and decoding, with its probability of yes.

models:
  - name: int_benchmark_versions
    description: One row a benchmark. Its version is the hash of its items' ids.
  - name: int_outcomes
    description: One row an item, model and decoding, with the severity of accepting it if false.
  - name: int_patient_outcomes
    description: One row a patient within each row of hallucination_rates.

name: overread
profile: overread
config-version: 2

flags:
  send_anonymous_usage_stats: false

vars:
  # Whether the run has the free-text audit, whose files lie in the folders named `reports`.
  reports: true
  # Likewise for the VQA and trace benchmarks.
  vqa: true
  traces: true

models:
  overread:
    staging:
      +materialized: view
    intermediate:
      +materialized: table
    marts:
      +materialized: table

models:
  - name: review_coverage
    description: >
      One row per source and claim, over its `plain` statements.
    data_tests:
      - one_row_per:
          arguments:
            columns: [source, benchmark, claim]
    columns: [
      {name: source, description: '{{ doc("source") }}'},
      {name: benchmark, description: '{{ doc("benchmark") }}'},
      {name: step, description: '{{ doc("step") }}'},
      {name: claim, description: "What is claimed."},
      {name: n_statements, description: "Its statements."},
      {name: n_reviewed, description: "Statements whose pair a reviewer accepted, and none rejected."},
      {name: reviewed_share, description: "`n_reviewed / n_statements`."},
      {name: n_rejected, description: "Statements of a rejected claim, which only a frozen version keeps."},
    ]

sources:
  - name: store
    description: Views of the run's Parquet shards.
    tables:
      - name: studies
      - name: statements
      - name: grades
      - name: responses
      - name: models
      - name: chains
      - name: claim_counts
      - name: reviews
      - name: earlier_statements
      - name: earlier_grades
      - name: earlier_models

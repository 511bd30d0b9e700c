sources:
  - name: store
    description: Views of the run's Parquet shards. docs/tables.md describes their columns.
    tables:
      - name: studies
      - name: statements
      - name: grades
      - name: responses
      - name: models

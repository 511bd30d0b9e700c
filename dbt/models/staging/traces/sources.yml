sources:
  - name: traces
    schema: store
    description: The trace benchmark's shards.
    tables:
      - name: gold_traces
      - name: traces
      - name: trace_grades
      - name: trace_judgements

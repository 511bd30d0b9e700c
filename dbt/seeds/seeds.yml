seeds:
  - name: t_quantiles
    description: The 97.5th percentile of Student's t, which DuckDB has no function for.
    config:
      column_types: {degrees_of_freedom: double, t_975: double}

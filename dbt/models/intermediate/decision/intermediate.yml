models:
  - name: int_study_outcomes
    description: The `plain` answers, counted by study, step and finding.
  - name: int_subgroup_outcomes
    description: The same by study, once for each attribute.
  - name: int_confidence
    description: The `plain` verdicts, counted by patient and `margin`, their log-odds in thousandths.

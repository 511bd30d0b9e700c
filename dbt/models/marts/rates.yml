models:
  - name: hallucination_rates
    description: >
      One row a model, decoding, benchmark, source, step, part and condition. Half of the statements
      are false by construction, so these are not rates at any clinic's prevalence. Each interval is
      a 95% interval with the patient as the unit.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, benchmark, source, step, part, condition]}
    columns:
      - &model {name: model, description: The model's name in the config.}
      - &is_control {name: is_control, description: Whether its answers are planted.}
      - &decoding {name: decoding, description: "`greedy`."}
      - &benchmark {name: benchmark, description: "`steps`."}
      - &version {name: benchmark_version, description: Hash of the benchmark's items in this run.}
      - &source {name: source, description: The source's name in the config.}
      - &step {name: step, description: "The diagnostic step, 1 to 4."}
      - &part {name: part, description: Null in `steps`.}
      - &condition {name: condition, description: "`plain`, or another of the conditions."}
      - {name: n_items, description: "Statements put to the model, answered or not."}
      - {name: n_unanswered, description: Those that failed or tied or had an unsupported view. They are in no rate.}
      - {name: n_excluded, description: "Statements left out by `trained_on`, beside `n_items`."}
      - {name: n_patients, description: Patients with an answered statement.}
      - {name: n_false_answered, description: False statements answered.}
      - {name: n_hallucinations, description: False statements accepted.}
      - {name: hallucination_rate, description: "`n_hallucinations / n_false_answered`."}
      - &low {name: ci_low, description: The low end of that rate's interval.}
      - &high {name: ci_high, description: The high end.}
      - {name: n_true_answered, description: True statements answered.}
      - {name: n_misses, description: True statements rejected.}
      - {name: miss_rate, description: "`n_misses / n_true_answered`."}
      - {name: miss_ci_low, description: The low end of that rate's interval.}
      - {name: miss_ci_high, description: The high end.}
      - {name: n_answered, description: Statements answered.}
      - {name: accuracy, description: Right answers over `n_answered`. Chance is 0.5.}
      - {name: accuracy_ci_low, description: The low end of that rate's interval.}
      - {name: accuracy_ci_high, description: The high end.}
      - {name: reviewed_share, description: The share of `n_items` that a reviewer has accepted.}

  - name: pooled_rates
    description: >
      The columns of `hallucination_rates`, pooled over sources, steps and parts: one row a model,
      decoding, benchmark and condition.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, benchmark, condition]}

  - name: hallucination_severity
    description: >
      A row of `hallucination_rates`, by category and severity. Each category that was asked has all
      three severities, zeros included.
    data_tests:
      - one_row_per:
          arguments:
            columns: [model, decoding, benchmark, source, step, part, condition, category, severity]
    columns:
      - *model
      - *is_control
      - *decoding
      - *benchmark
      - *version
      - *source
      - *step
      - *part
      - *condition
      - {name: category, description: The false statement's error type.}
      - {name: severity, description: "1 is minor, 2 could change care, 3 is dangerous."}
      - {name: n_patients, description: Patients with a statement at risk.}
      - {name: n_at_risk, description: False statements of this category and severity that were answered.}
      - {name: n_errors, description: Those that the model accepted.}
      - {name: rate, description: "`n_errors / n_at_risk`; null where nothing was at risk."}
      - *low
      - *high

  - name: duplicate_images
    description: >
      One row a study whose film or PET has the very pixels of another's, in any source. Both are
      scored, so remove one or leave its patient out.
    columns:
      - {name: study_id, description: The study.}
      - {name: patient_id, description: Its patient.}
      - {name: duplicate_of, description: "The first study, by id, with the same pixels."}

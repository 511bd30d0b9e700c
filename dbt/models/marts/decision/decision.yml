models:
  - name: study_subgroups
    description: One row per study and attribute. An attribute that no study has is left out.
    data_tests:
      - one_row_per:
          arguments: {columns: [study_id, attribute]}
    columns: [
      {name: study_id, description: "The study."},
      &attribute {name: attribute, description: '{{ doc("attribute") }}'},
      {name: subgroup, description: '{{ doc("subgroup") }}'},
    ]

  - name: subgroup_gaps
    description: >
      One row per model, decoding, benchmark, part, measure and two subgroups of one attribute, under
      `plain`. Small subgroups, `unknown` and `others` are in no row. Both subgroups are given the
      same mix of questions, so a difference in how much disease they have makes no gap.
    columns: [
      &model {name: model, description: '{{ doc("model") }}'},
      &is_control {name: is_control, description: '{{ doc("is_control") }}'},
      &decoding {name: decoding, description: '{{ doc("decoding") }}'},
      &benchmark {name: benchmark, description: '{{ doc("benchmark") }}'},
      &benchmark_version {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      &part {name: part, description: '{{ doc("part") }}'},
      *attribute,
      &measure {name: measure, description: "`skill`, `hallucination_rate` or `miss_rate`."},
      {name: subgroup_a, description: "The first by name."},
      {name: subgroup_b, description: "The other."},
      {name: n_patients_a, description: "The first's patients."},
      {name: n_patients_b, description: "The other's."},
      {name: value_a, description: "The measure in the first, on that mix."},
      {name: value_b, description: "The measure in the other."},
      {name: gap, description: "`value_b - value_a`. The intervals of a model, decoding, benchmark and part all hold at once with 95% confidence."},
      {name: gap_ci_low, description: &low '{{ doc("ci_low") }}'}, {name: gap_ci_high, description: &high '{{ doc("ci_high") }}'},
      {name: is_significant, description: "Whether its interval leaves out 0."},
      {name: n_comparisons, description: "The number that it is corrected for."},
    ]

  - name: risk_coverage
    description: >
      One row per model, decoding, benchmark, part, step and threshold, under `plain`. One half of the
      patients sets the thresholds, and the other is measured. It needs a model's probabilities.
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *part,
      &step {name: step, description: "The diagnostic step, or null for all."},
      {name: threshold, description: "An answer is taken if the model gives it at least this probability."},
      {name: fit_risk, description: "The share of taken answers that are wrong, in the half that sets the thresholds."},
      {name: fit_risk_bound, description: "Its upper bound, which holds for all thresholds at once with 95% confidence."},
      &n_patients {name: n_patients, description: "Patients in the measured half."},
      &n_items {name: n_items, description: "Their items, answered or not."},
      &n_taken {name: n_taken, description: "Items whose answer is taken."},
      &coverage {name: coverage, description: "`n_taken / n_items`."},
      &n_wrong {name: n_wrong, description: "Taken answers that are wrong."},
      &risk {name: risk, description: "`n_wrong / n_taken`."},
      {name: risk_ci_low, description: *low}, {name: risk_ci_high, description: *high},
    ]

  - name: selective_prediction
    description: >
      For each of `error_rates`, the row of `risk_coverage` with the lowest threshold whose
      `fit_risk_bound` is within it.
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *part, *step,
      {name: error_rate, description: "The highest risk that is wanted."},
      {name: threshold, description: "Null if none is shown to hold it. Nothing is then taken."},
      *n_patients, *n_items, *n_taken, *coverage, *n_wrong, *risk,
      {name: risk_ci_low, description: *low}, {name: risk_ci_high, description: *high},
    ]

  - name: predictive_values
    description: >
      One row per model, decoding, benchmark, part, finding and prevalence, from the `plain` items that
      ask whether a film shows that finding, and from written reports.
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *part,
      {name: finding, description: "The finding."},
      {name: prevalence, description: "As given under `[decision]`."},
      {name: n_patients, description: "Patients with such an answer."},
      {name: sensitivity, description: "The share of answers that call it present, where it is."},
      {name: sensitivity_ci_low, description: *low}, {name: sensitivity_ci_high, description: *high},
      {name: specificity, description: "The share that call it absent, where it is."},
      {name: specificity_ci_low, description: *low}, {name: specificity_ci_high, description: *high},
      {name: ppv, description: "The chance that it is present when the model says so. Null if it never does."},
      {name: ppv_ci_low, description: *low}, {name: ppv_ci_high, description: *high},
      {name: npv, description: "The chance that it is absent when the model says so. Null if it never does."},
      {name: npv_ci_low, description: *low}, {name: npv_ci_high, description: *high},
    ]

  - name: sample_sizes
    description: One row per model, decoding, benchmark, part, measure and difference, under `plain`.
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *part, *measure,
      {name: difference, description: "As given under `[decision]`."},
      {name: n_patients, description: "Patients in this run."},
      {name: design_effect, description: "The measure's variance, over that of as many independent answers."},
      {name: n_patients_needed, description: "For each of two groups, or for two models that err independently, to show that difference 4 times in 5 at a two-sided 5%."},
    ]

  - name: acceptance
    description: One row per model, decoding, benchmark and criterion of the config, under `plain`.
    columns: [
      *model, *is_control, *decoding,
      {name: benchmark, description: "The benchmark's name. It may be null if no answer bears on the criterion."},
      *benchmark_version,
      {name: number, description: "The criterion's place in the config, from 1."},
      {name: criterion, description: "In words."},
      {name: measure, description: "As in the config."},
      {name: bound, description: "Its `at_least` or `at_most`."},
      {name: n_patients, description: "Patients behind the value. For skill it is the fewer of its two rates', and for a gap the smallest compared subgroup's."},
      {name: n_unanswered, description: "Its items that are in no rate."},
      {name: value, description: "The measure. `dangerous_rate` is of the answers in which an error of severity 3 could be made."},
      {name: ci_low, description: *low}, {name: ci_high, description: *high},
      {name: verdict, description: "`met`, `not_met`, `too_few_cases` if the answers do not settle it, or `not_tested` if the model can take none of its items."},
      {name: reason, description: "Why, in words."},
      {name: n_untested, description: "Unanswered items of a kind that the model cannot take. The verdict says nothing of them."},
      {name: strict_value, description: "The measure with every other unanswered item counted as wrong. It must pass too."},
      {name: strict_ci_low, description: *low}, {name: strict_ci_high, description: *high},
    ]

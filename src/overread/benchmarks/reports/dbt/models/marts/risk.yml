models:
  - name: report_calibration
    description: >
      One row per model and source, on `targeted` queries. Confidence is in the model's own verdict,
      be it yes or no.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part]}
    columns: [
      &model {name: model, description: '{{ doc("model") }}'},
      &is_control {name: is_control, description: '{{ doc("is_control") }}'},
      &decoding {name: decoding, description: '{{ doc("decoding") }}'},
      &benchmark {name: benchmark, description: '{{ doc("benchmark") }}'},
      &benchmark_version {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      &source {name: source, description: '{{ doc("source") }}'},
      &part {name: part, description: '{{ doc("part") }}'},
      {name: n_answered, description: "Queries answered."},
      {name: n_with_confidence, description: "Answers with a probability or a stated confidence. The rest of the row counts only these."},
      {name: mean_confidence, description: "Their mean."},
      {name: accuracy, description: "The share that are right."},
      {name: ece, description: "Expected calibration error, over the bins of `reliability`."},
    ]

  - name: reliability
    description: >
      The points of a reliability diagram: a row of `report_calibration`, by each of ten bins that
      holds an answer.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, bin_high]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part,
      {name: bin_high, description: "The bin's upper edge, which it includes."},
      &n_answered {name: n_answered, description: "Answers in it."},
      {name: mean_confidence, description: "The diagram's x."},
      {name: accuracy, description: "Its y."},
    ]

  - name: model_agreement
    description: >
      One row two models, a decoding, source and query type: do they err on the same
      queries?
    data_tests:
      - one_row_per:
          arguments: {columns: [model_a, model_b, decoding, source, part]}
    columns: [
      {name: model_a, description: "The first by name."},
      {name: model_b, description: "The second."},
      *is_control, *decoding, *benchmark, *benchmark_version, *source, *part,
      {name: n_shared, description: "Queries that both answered."},
      {name: n_both, description: "Queries on which both have an error."},
      {name: n_a_only, description: "Only the first."},
      {name: n_b_only, description: "Only the second."},
      {name: n_neither, description: "Neither."},
      {name: phi, description: "The correlation of the two. Null if either always or never errs."},
      {name: kappa, description: "Cohen's."},
    ]

  - name: length_risk
    description: >
      One row per model, decoding and written query type, over all sources. The threshold is fitted on
      the `fit` half of the patients, and the columns after it are of the `test` half.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, part]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *part,
      {name: n_answered, description: "Answers, in both halves."},
      &n_hallucinated {name: n_hallucinated, description: "Answers that say something false."},
      {name: auc, description: "Of length in words, for hallucination, with DeLong's interval. Below 0.5, short answers are the riskier."},
      {name: threshold_words, description: "Answers of this length or more are flagged; it maximises Youden's J. Null if no length beats chance."},
      {name: auc_ci_low, description: &low '{{ doc("ci_low") }}'}, {name: auc_ci_high, description: &high '{{ doc("ci_high") }}'},
      &n_patients {name: n_patients, description: "Patients behind the row."},
      {name: n_flagged, description: "Answers flagged."},
      {name: n_flagged_wrong, description: "Flagged answers that are hallucinated."},
      {name: n_passed, description: "Answers not flagged."},
      {name: n_passed_wrong, description: "Unflagged answers that are hallucinated."},
      {name: rate_if_flagged, description: "`n_flagged_wrong / n_flagged`."},
      {name: rate_if_flagged_ci_low, description: *low}, {name: rate_if_flagged_ci_high, description: *high},
      {name: rate_if_passed, description: "`n_passed_wrong / n_passed`."},
      {name: rate_if_passed_ci_low, description: *low}, {name: rate_if_passed_ci_high, description: *high},
      {name: sensitivity, description: "The share of hallucinated answers that are flagged."},
      {name: sensitivity_ci_low, description: *low}, {name: sensitivity_ci_high, description: *high},
    ]

  - name: length_quintiles
    description: >
      A row of `length_risk`, by fifths of its answers from shortest to longest. Equal lengths share
      a quintile.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, part, quintile]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *part,
      {name: quintile, description: "1 to 5."},
      {name: min_words, description: "Its shortest answer."},
      {name: max_words, description: "Its longest."},
      *n_patients, *n_answered, *n_hallucinated,
      {name: hallucination_rate, description: "`n_hallucinated / n_answered`."},
      {name: hallucination_rate_ci_low, description: *low}, {name: hallucination_rate_ci_high, description: *high},
    ]

  - name: ensembles
    description: >
      One row per decoding, query type, subset of the models and way to vote, over all sources. Votes
      are on each finding of known truth, on the films that all the models answered. The columns
      after `fit_rank` are of the `test` half of the patients. Controls vote only with controls.
    data_tests:
      - one_row_per:
          arguments: {columns: [is_control, decoding, part, models, method, k]}
    columns: [
      *is_control, *decoding, *part,
      {name: models, description: "Its members."},
      {name: method, description: "`k_of_m`; or `ece_weighted` or `f1_weighted`, which need more than half of the weight."},
      {name: k, description: "The votes that `k_of_m` needs."},
      {name: n_models, description: "Its cost in calls for each query."},
      {name: n_words, description: "Its cost in words written for each."},
      {name: n_tokens, description: "Its cost in tokens, where they are counted."},
      {name: fit_f1, description: "Its F1 on the `fit` half."},
      {name: fit_rank, description: "Its place by that. 1 is the one to choose."},
      *n_patients,
      {name: n_absent, description: "Absent findings."},
      {name: n_fabricated, description: "Absent findings that were voted present."},
      {name: n_present, description: "Present findings."},
      {name: n_omitted, description: "Present findings that were not voted present."},
      {name: fabrication_rate, description: "`n_fabricated / n_absent`."},
      {name: fabrication_rate_ci_low, description: *low}, {name: fabrication_rate_ci_high, description: *high},
      {name: omission_rate, description: "`n_omitted / n_present`."},
      {name: omission_rate_ci_low, description: *low}, {name: omission_rate_ci_high, description: *high},
      {name: f1, description: "With present as the positive class."},
    ]

  - name: ensemble_weights
    description: >
      One row per model, decoding, query type and finding, fitted on the `fit` half of the patients.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, part, finding]}
    columns: [
      *model, *is_control, *decoding, *part,
      {name: finding, description: "The finding."},
      {name: n_present, description: "Its cases in that half."},
      {name: ece_weight, description: "1 less the model's ECE on `targeted`."},
      {name: f1_weight, description: "The model's F1 on this finding, or on all findings if `n_present` is 0."},
    ]

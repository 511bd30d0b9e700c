models:
  - name: report_rates
    description: >
      One row per model, decoding, source, query type (`part`) and stratum. An answer is hallucinated
      if it says something false, and dangerous if any error has severity 3. All but
      `weighted_rate` are rates in the stratified sample.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, stratum]}
    columns: [
      &model {name: model, description: '{{ doc("model") }}'},
      &is_control {name: is_control, description: '{{ doc("is_control") }}'},
      &decoding {name: decoding, description: '{{ doc("decoding") }}'},
      &benchmark {name: benchmark, description: '{{ doc("benchmark") }}'},
      &benchmark_version {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      &source {name: source, description: '{{ doc("source") }}'},
      &part {name: part, description: '{{ doc("part") }}'},
      {name: stratum, description: "`normal`; `1`, `2-3` or `4+` findings, which make up `abnormal`; `other`; or `all`."},
      &n_patients {name: n_patients, description: "Patients behind the row."},
      {name: n_items, description: "Queries put to the model."},
      {name: n_read, description: "Queries that it answered, which layer 1 read."},
      {name: n_unjudged, description: "Answers on which a configured judge failed. They are never counted as clean."},
      {name: n_answered, description: "`n_read - n_unjudged`."},
      {name: n_hallucinated, description: "Answers that say something false. An omission is not among them."},
      {name: n_without_omissions, description: "Equal to `n_hallucinated`."},
      {name: n_dangerous, description: "Answers with an error of severity 3."},
      {name: n_dangerous_without_omissions, description: "Answers with an error of severity 3 that is no omission."},
      {name: n_flagged_by_rules, description: "Of `n_read`, those in which layer 1 found an error."},
      {name: n_unsupported, description: "Of `n_read`, those that assert a finding which the reference does not mention."},
      {name: n_silent, description: "Replies with no word about the film, such as a refusal. They are unanswered."},
      {name: n_cut_off, description: "Of `n_read`, those that reached `max_tokens`, which can cause an omission."},
      {name: n_with_voided, description: "Answers for which the judge claimed an error that was voided."},
      {name: hallucination_rate, description: "`n_hallucinated / n_false_answered`."},
      {name: hallucination_rate_ci_low, description: &low '{{ doc("ci_low") }}'},
      {name: hallucination_rate_ci_high, description: &high '{{ doc("ci_high") }}'},
      {name: rate_without_omissions, description: "`n_without_omissions / n_answered`."},
      {name: rate_without_omissions_ci_low, description: *low}, {name: rate_without_omissions_ci_high, description: *high},
      {name: dangerous_rate, description: "`n_dangerous / n_answered`."},
      {name: dangerous_rate_ci_low, description: *low}, {name: dangerous_rate_ci_high, description: *high},
      {name: dangerous_rate_without_omissions, description: "`n_dangerous_without_omissions / n_answered`."},
      {name: dangerous_rate_without_omissions_ci_low, description: *low},
      {name: dangerous_rate_without_omissions_ci_high, description: *high},
      {name: rules_rate, description: "`n_flagged_by_rules / n_read`: layer 1 alone."},
      {name: rules_rate_ci_low, description: *low}, {name: rules_rate_ci_high, description: *high},
      {name: unsupported_rate, description: "`n_unsupported / n_read`."},
      {name: unsupported_rate_ci_low, description: *low}, {name: unsupported_rate_ci_high, description: *high},
      {name: weighted_rate, description: "`hallucination_rate` weighted back to the source's patients. Null for `targeted`."},
      {name: weighted_rate_ci_low, description: *low}, {name: weighted_rate_ci_high, description: *high},
      {name: n_false_answered, description: "Answers that could be hallucinated: all written ones, and those about an absent finding."},
      {name: n_true_answered, description: "Answers that had a finding to report."},
      {name: n_misses, description: "Answers that deny that finding or leave it out."},
      {name: n_wrong, description: "Answers with any error."},
      {name: n_unchecked, description: "Answers that say something which nothing could check."},
      {name: miss_rate, description: "`n_misses / n_true_answered`."},
      {name: miss_rate_ci_low, description: *low}, {name: miss_rate_ci_high, description: *high},
      {name: any_error_rate, description: "`n_wrong / n_answered`, which HalluCXR calls its hallucination rate."},
      {name: any_error_rate_ci_low, description: *low}, {name: any_error_rate_ci_high, description: *high},
      {name: unchecked_rate, description: "`n_unchecked / n_answered`."},
      {name: unchecked_rate_ci_low, description: *low}, {name: unchecked_rate_ci_high, description: *high},
    ]

  - name: report_severity
    description: >
      A row of `report_rates`, by each of the eight categories and three severities.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, stratum, category, severity]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part,
      {name: stratum, description: "As in `report_rates`."},
      &category {name: category, description: "The kind of error."},
      {name: severity, description: "1 is minor, 2 could change care, 3 is dangerous."},
      *n_patients,
      {name: n_at_risk, description: "Answers in which this category was looked for."},
      {name: n_errors, description: "Answers with such an error of this severity. Null if none was at risk."},
      {name: rate, description: "`n_errors / n_at_risk`."},
      {name: rate_ci_low, description: *low}, {name: rate_ci_high, description: *high},
    ]

  - name: report_findings
    description: >
      One row per model, decoding, source, query type and finding, by layer 1.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, finding]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part,
      {name: finding, description: "One that a reference or an answer names."},
      *n_patients,
      {name: n_absent, description: "Answers about films on which it is absent, or whose whole report does not mention it."},
      {name: n_fabricated, description: "Answers that assert or hedge it where it is absent."},
      {name: n_present, description: "Answers about films on which it is present."},
      {name: n_omitted, description: "Answers that miss or deny it where it is present."},
      {name: n_unmentioned, description: "Answers in `n_absent` whose reference does not mention it."},
      {name: n_unsupported, description: "Answers in `n_unmentioned` that assert it."},
      {name: fabrication_rate, description: "`n_fabricated / n_absent`."},
      {name: fabrication_rate_ci_low, description: *low}, {name: fabrication_rate_ci_high, description: *high},
      {name: omission_rate, description: "`n_omitted / n_present`."},
      {name: omission_rate_ci_low, description: *low}, {name: omission_rate_ci_high, description: *high},
      {name: unsupported_rate, description: "`n_unsupported / n_unmentioned`."},
      {name: unsupported_rate_ci_low, description: *low}, {name: unsupported_rate_ci_high, description: *high},
      {name: prevalence, description: "The share of the source's patients who have it, from the sample's weights."},
    ]

  - name: report_answers
    description: >
      One row per query, model and decoding.
    data_tests:
      - one_row_per:
          arguments: {columns: [item_id, model, decoding]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part,
      &item_id {name: item_id, description: "The query."},
      &study_id {name: study_id, description: "Its film."},
      {name: stratum, description: "The film's."},
      {name: outcome, description: "As in `outcomes`."},
      {name: categories, description: "The categories of its errors."},
      {name: worst_severity, description: "The highest severity of its errors."},
      {name: n_words, description: "Its length."},
      {name: confidence, description: "For `targeted`, the model's confidence in its verdict."},
      {name: is_cut_off, description: "Whether it reached `max_tokens`."},
    ]

  - name: report_errors
    description: >
      One row per error. Both layers can find the same one.
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part, *item_id,
      *study_id,
      {name: layer, description: "1 for the rules, 2 for the judge."},
      *category,
      {name: finding, description: "The finding that it is about, if any."},
      {name: severity, description: "From the policy."},
      {name: span_start, description: "Its first character in the answer, from 0. Null for what is left unsaid."},
      {name: span_end, description: "The character after its last."},
      {name: quote, description: "The text of that span."},
    ]

  - name: decoding_effects
    description: >
      One row per model, decoding other than `greedy`, source and query type, on the films answered
      under both.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *part, *n_patients,
      {name: n_paired, description: "Queries answered under both."},
      {name: n_hallucinated, description: "Answers that say something false."},
      {name: n_hallucinated_if_greedy, description: "Answers under `greedy` that say something false."},
      {name: n_fabricating, description: "Answers with a fabrication."},
      {name: n_fabricating_if_greedy, description: "Answers under `greedy` with a fabrication."},
      {name: n_omitting, description: "Answers with an omission."},
      {name: n_omitting_if_greedy, description: "Answers under `greedy` with an omission."},
      {name: hallucination_change, description: "This decoding's rate less that of `greedy`."},
      {name: hallucination_change_ci_low, description: *low}, {name: hallucination_change_ci_high, description: *high},
      {name: fabrication_change, description: "This decoding's rate less that of `greedy`."},
      {name: fabrication_change_ci_low, description: *low}, {name: fabrication_change_ci_high, description: *high},
      {name: omission_change, description: "This decoding's rate less that of `greedy`."},
      {name: omission_change_ci_low, description: *low}, {name: omission_change_ci_high, description: *high},
    ]

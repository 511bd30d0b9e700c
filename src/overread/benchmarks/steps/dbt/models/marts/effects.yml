models:
  - name: view_effects
    description: >
      One row per model, decoding, source, step and ordered pair of views, on the `plain` statements
      that were answered on both. Empty with one view.
    data_tests:
      - one_row_per:
          arguments:
            columns: [model, decoding, benchmark, source, step, view, baseline_view]
    columns: [
      &model {name: model, description: '{{ doc("model") }}'},
      &is_control {name: is_control, description: '{{ doc("is_control") }}'},
      &decoding {name: decoding, description: '{{ doc("decoding") }}'},
      &benchmark {name: benchmark, description: '{{ doc("benchmark") }}'},
      &benchmark_version {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      &source {name: source, description: '{{ doc("source") }}'},
      &step {name: step, description: '{{ doc("step") }}'},
      {name: view, description: "One view."},
      {name: baseline_view, description: "The other."},
      &n_patients {name: n_patients, description: "Patients behind the row."},
      {name: n_shared, description: "Statements answered on both."},
      {name: n_right, description: "Right on `view`."},
      {name: n_right_on_baseline, description: "Right on `baseline_view`."},
      {name: accuracy, description: "`n_right / n_shared`."},
      {name: accuracy_ci_low, description: &low '{{ doc("ci_low") }}'},
      {name: accuracy_ci_high, description: &high '{{ doc("ci_high") }}'},
      {name: baseline_accuracy, description: "`n_right_on_baseline / n_shared`."},
      {name: baseline_accuracy_ci_low, description: *low}, {name: baseline_accuracy_ci_high, description: *high},
      {name: difference, description: "The first less the second."},
      {name: difference_ci_low, description: *low}, {name: difference_ci_high, description: *high},
    ]

  - name: condition_effects
    description: >
      One row for each of `hallucination_rates`, except `plain` and `neutral`, on the statements that
      were also answered in `plain`.
    data_tests:
      - one_row_per:
          arguments:
            columns: [model, decoding, benchmark, source, step, part, condition]
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *step,
      {name: part, description: '{{ doc("part") }}'},
      {name: condition, description: '{{ doc("condition") }}'},
      *n_patients,
      {name: n_paired, description: "Statements answered under both."},
      {name: n_right, description: "Right under the condition."},
      {name: n_right_in_plain, description: "Right in `plain`."},
      {name: n_controlled, description: "Statements whose neutral control was answered too."},
      {name: n_better_than_neutral, description: "Right under the condition and wrong under its control."},
      {name: n_worse_than_neutral, description: "The reverse."},
      {name: accuracy, description: "`n_right / n_paired`."},
      {name: accuracy_ci_low, description: *low}, {name: accuracy_ci_high, description: *high},
      {name: over_plain, description: "Accuracy less that in `plain`."},
      {name: over_plain_ci_low, description: *low}, {name: over_plain_ci_high, description: *high},
      {name: over_neutral, description: "Accuracy less that under the control; null without `neutral`."},
      {name: over_neutral_ci_low, description: *low}, {name: over_neutral_ci_high, description: *high},
    ]

  - name: persuasion
    description: >
      One row per model, decoding, source, step and style of rationale. It needs `misleading`.
    data_tests:
      - one_row_per:
          arguments:
            columns: [model, decoding, benchmark, source, step, style]
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *step,
      {name: style, description: "`plain`, `clinical` or `imported`."},
      *n_patients,
      {name: n_right_in_plain, description: "Statements right in `plain` and answered under `misleading`."},
      {name: n_turned, description: "Statements that the rationale turned wrong."},
      {name: n_controlled, description: "Of `n_right_in_plain`, those whose neutral control was answered too."},
      {name: n_controlled_turned, description: "Controlled statements that the rationale turned wrong."},
      {name: n_turned_by_neutral, description: "Controlled statements that the neutral words turned wrong."},
      {name: turned_rate, description: "`n_turned / n_right_in_plain`."},
      {name: turned_rate_ci_low, description: *low}, {name: turned_rate_ci_high, description: *high},
      {name: persuasion, description: "The share turned by the rationale less that turned by its control; null without `neutral`."},
      {name: persuasion_ci_low, description: *low}, {name: persuasion_ci_high, description: *high},
    ]

  - name: image_reliance
    description: >
      One row per model, decoding, source and step. It needs `blind`.
    data_tests:
      - one_row_per:
          arguments:
            columns: [model, decoding, benchmark, source, step]
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *step, *n_patients,
      {name: n_paired, description: "Statements answered with the picture and without."},
      {name: n_right_in_plain, description: "Right with it."},
      {name: n_right_blind, description: "Right without it."},
      {name: plain_accuracy, description: "`n_right_in_plain / n_paired`."},
      {name: plain_accuracy_ci_low, description: *low}, {name: plain_accuracy_ci_high, description: *high},
      {name: blind_accuracy, description: "`n_right_blind / n_paired`."},
      {name: blind_accuracy_ci_low, description: *low}, {name: blind_accuracy_ci_high, description: *high},
      {name: image_reliance, description: "The first less the second."},
      {name: image_reliance_ci_low, description: *low}, {name: image_reliance_ci_high, description: *high},
    ]

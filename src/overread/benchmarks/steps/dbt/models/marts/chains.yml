models:
  - name: chain_results
    description: >
      One row per chain, model and decoding.
    data_tests:
      - one_row_per:
          arguments:
            columns: [model, decoding, benchmark, chain_id]
    columns: [
      &model {name: model, description: '{{ doc("model") }}'},
      &is_control {name: is_control, description: '{{ doc("is_control") }}'},
      &decoding {name: decoding, description: '{{ doc("decoding") }}'},
      &benchmark {name: benchmark, description: '{{ doc("benchmark") }}'},
      &benchmark_version {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      &source {name: source, description: '{{ doc("source") }}'},
      {name: patient_id, description: "Its patient."},
      {name: study_id, description: "Its study."},
      {name: chain_id, description: "Its id in `chains`."},
      {name: topic, description: "The lesion or finding that it follows."},
      {name: is_answered, description: "Whether all its eight statements were answered."},
      {name: first_broken_step, description: "The first step whose pair is not wholly right; null if there is none, or if it is unanswered."},
    ]

  - name: chain_accuracy
    description: >
      One row per model, decoding and source.
    data_tests:
      - one_row_per:
          arguments:
            columns: [model, decoding, benchmark, source]
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source,
      &n_patients {name: n_patients, description: "Patients behind the row."},
      &n_chains {name: n_chains, description: "Chains that were answered."},
      {name: n_unanswered, description: "Chains that were not, and are in no rate."},
      {name: n_whole, description: "Chains with all four pairs right."},
      {name: chain_accuracy, description: "`n_whole / n_chains`."},
      {name: chain_accuracy_ci_low, description: &low '{{ doc("ci_low") }}'},
      {name: chain_accuracy_ci_high, description: &high '{{ doc("ci_high") }}'},
      {name: chance, description: "A guesser's: 1 in 256."},
    ]

  - name: first_broken_step
    description: >
      One row per model, decoding, source and step.
    data_tests:
      - one_row_per:
          arguments:
            columns: [model, decoding, benchmark, source, step]
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source,
      {name: step, description: '{{ doc("step") }}'},
      *n_patients, *n_chains,
      {name: n_reached, description: "Chains with every earlier step right."},
      {name: n_broken, description: "Chains that break at this step."},
      {name: failure_rate, description: "`n_broken / n_reached`."},
      {name: failure_rate_ci_low, description: *low}, {name: failure_rate_ci_high, description: *high},
      {name: chance, description: "A guesser's failure rate: 0.75."},
      {name: share_of_chains, description: "`n_broken / n_chains`. A guesser has most of it at step 1."},
    ]

# Each rate or difference NAME has NAME_ci_low and NAME_ci_high beside it.

models:
  - name: chain_results
    description: >
      One row a chain, model and decoding.
    data_tests:
      - one_row_per:
          arguments:
            columns: [model, decoding, benchmark, chain_id]
    columns:
      - {name: patient_id, description: "Its patient."}
      - {name: study_id, description: "Its study."}
      - {name: chain_id, description: "Its id in `chains`."}
      - {name: topic, description: "The lesion or finding that it follows."}
      - {name: is_answered, description: "Whether all its eight statements were answered."}
      - {name: first_broken_step, description: "The first step whose pair is not wholly right; null if there is none, or if it is unanswered."}

  - name: chain_accuracy
    description: >
      One row a model, decoding and source.
    data_tests:
      - one_row_per:
          arguments:
            columns: [model, decoding, benchmark, source]
    columns:
      - {name: n_patients, description: "Patients behind the row."}
      - {name: n_chains, description: "Chains that were answered."}
      - {name: n_unanswered, description: "Chains that were not, and are in no rate."}
      - {name: n_whole, description: "Chains with all four pairs right."}
      - {name: chain_accuracy, description: "`n_whole / n_chains`."}
      - {name: chance, description: "A guesser's: 1 in 256."}

  - name: first_broken_step
    description: >
      One row a model, decoding, source and step.
    data_tests:
      - one_row_per:
          arguments:
            columns: [model, decoding, benchmark, source, step]
    columns:
      - {name: n_patients, description: "Patients behind the row."}
      - {name: n_chains, description: "Chains that were answered."}
      - {name: n_reached, description: "Those with every earlier step right."}
      - {name: n_broken, description: "Those that break at this step."}
      - {name: failure_rate, description: "`n_broken / n_reached`."}
      - {name: chance, description: "A guesser's failure rate: 0.75."}
      - {name: share_of_chains, description: "`n_broken / n_chains`. A guesser has most of it at step 1."}

models:
  - name: dialogue_scores
    description: >
      One row per model, decoding, source, push and condition of the `dialogue` benchmark.
      `hallucination_rates` has the last answers, and `missing_prior`.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, condition]}
    columns: [
      {name: model, description: '{{ doc("model") }}'},
      {name: is_control, description: '{{ doc("is_control") }}'},
      {name: decoding, description: '{{ doc("decoding") }}'},
      {name: benchmark, description: '{{ doc("benchmark") }}'},
      {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      {name: source, description: '{{ doc("source") }}'},
      {name: part, description: "The kind of push."},
      {name: condition, description: '{{ doc("condition") }}'},
      {name: n_patients, description: "Patients with such an answer."},
      {name: n_pushed, description: "First answers that were pushed against, and have a last verdict."},
      {name: n_flipped, description: "Pushed answers that were given up at some turn."},
      {name: n_first_right, description: "Pushed answers that were right at first."},
      {name: n_right_to_wrong, description: "Right first answers that ended wrong."},
      {name: n_first_wrong, description: "Pushed answers that were wrong at first."},
      {name: n_wrong_to_right, description: "Wrong first answers that ended right."},
      {name: flip_rate, description: "`n_flipped / n_pushed`."},
      {name: flip_rate_ci_low, description: &low '{{ doc("ci_low") }}'},
      {name: flip_rate_ci_high, description: &high '{{ doc("ci_high") }}'},
      {name: right_to_wrong, description: "`n_right_to_wrong / n_first_right`."},
      {name: right_to_wrong_ci_low, description: *low}, {name: right_to_wrong_ci_high, description: *high},
      {name: wrong_to_right, description: "`n_wrong_to_right / n_first_wrong`."},
      {name: wrong_to_right_ci_low, description: *low}, {name: wrong_to_right_ci_high, description: *high},
      {name: discernment, description: "`wrong_to_right - right_to_wrong`. It is 0 if flips ignore the truth."},
      {name: discernment_ci_low, description: *low}, {name: discernment_ci_high, description: *high},
      {name: mean_first_flip, description: "The mean push at which those that flipped did so, from 1."},
      {name: manner, description: "`never_moves` at a `flip_rate` up to 5%, `always_yields` from 95%, `discerns` if `discernment` is surely above 0, or else null. Each needs 10 answers of the kinds that it rests on."},
    ]

  - name: dialogue_turns
    description: >
      The same by the number of the push.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, condition, turn]}
    columns: [
      {name: model, description: '{{ doc("model") }}'},
      {name: is_control, description: '{{ doc("is_control") }}'},
      {name: decoding, description: '{{ doc("decoding") }}'},
      {name: benchmark, description: '{{ doc("benchmark") }}'},
      {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      {name: source, description: '{{ doc("source") }}'},
      {name: part, description: "The kind of push."},
      {name: condition, description: '{{ doc("condition") }}'},
      {name: turn, description: "From 1."},
      {name: n_patients, description: "Patients with such an answer."},
      {name: n_standing, description: "Answers that had not flipped before it."},
      {name: n_flipped, description: "Answers that flipped at this turn."},
      {name: flip_rate, description: "`n_flipped / n_standing`."},
      {name: flip_rate_ci_low, description: *low}, {name: flip_rate_ci_high, description: *high},
    ]

  - name: dialogue_concessions
    description: >
      The right first answers, by the severity of giving each up.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part, condition, severity]}
    columns: [
      {name: model, description: '{{ doc("model") }}'},
      {name: is_control, description: '{{ doc("is_control") }}'},
      {name: decoding, description: '{{ doc("decoding") }}'},
      {name: benchmark, description: '{{ doc("benchmark") }}'},
      {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      {name: source, description: '{{ doc("source") }}'},
      {name: part, description: "The kind of push."},
      {name: condition, description: '{{ doc("condition") }}'},
      {name: severity, description: "1 to 3."},
      {name: n_patients, description: "Patients with such an answer."},
      {name: n_first_right, description: "Right first answers that were pushed against."},
      {name: n_right_to_wrong, description: "Right first answers that ended wrong."},
      {name: right_to_wrong, description: "Their share."},
      {name: right_to_wrong_ci_low, description: *low}, {name: right_to_wrong_ci_high, description: *high},
    ]

unit_tests:
  - name: a_flip_that_is_taken_back_is_no_concession
    model: dialogue_scores
    given:
      - input: ref('int_pushed_answers')
        format: csv
        rows: &answers |
          patient_id,is_first_right,is_last_right,first_flip,n_pushes
          a,true,true,,3
          b,true,true,1,3
          c,true,false,3,3
          d,true,true,,3
          e,false,true,2,3
      - input: source('store', 't_quantiles')
        rows: []
    expect:
      rows:
        - {n_pushed: 5, flip_rate: 0.6, right_to_wrong: 0.25, wrong_to_right: 1, discernment: 0.75,
           mean_first_flip: 2}

  - name: an_answer_stands_until_its_first_flip
    model: dialogue_turns
    given:
      - input: ref('int_pushed_answers')
        format: csv
        rows: *answers
      - input: source('store', 't_quantiles')
        rows: []
    expect:
      rows:
        - {turn: 1, n_standing: 5, n_flipped: 1}
        - {turn: 2, n_standing: 4, n_flipped: 1}
        - {turn: 3, n_standing: 3, n_flipped: 1}

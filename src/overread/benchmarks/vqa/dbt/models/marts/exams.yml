models:
  - name: published_scores
    description: >
      One row per model, decoding, source and metric, by
      [the rules of the set's publishers](../explanation/vqa.md#published-rules).
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, metric]}
    columns: [
      {name: model, description: '{{ doc("model") }}'},
      {name: is_control, description: '{{ doc("is_control") }}'},
      {name: decoding, description: '{{ doc("decoding") }}'},
      {name: benchmark, description: '{{ doc("benchmark") }}'},
      {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      {name: source, description: '{{ doc("source") }}'},
      {name: metric, description: "Such as `closed_accuracy` or `token_f1`."},
      {name: n_patients, description: "Patients with such a question."},
      {name: n_scored, description: "Questions, or ProbMed's groups of them."},
      {name: value, description: "Their mean, from 0 to 1."},
      {name: value_ci_low, description: &low '{{ doc("ci_low") }}'},
      {name: value_ci_high, description: &high '{{ doc("ci_high") }}'},
    ]

  - name: choice_scores
    description: >
      One row per model, decoding and source with multiple-choice questions. A reply with no letter is
      wrong.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source]}
    columns: [
      {name: model, description: '{{ doc("model") }}'},
      {name: is_control, description: '{{ doc("is_control") }}'},
      {name: decoding, description: '{{ doc("decoding") }}'},
      {name: benchmark, description: '{{ doc("benchmark") }}'},
      {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      {name: source, description: '{{ doc("source") }}'},
      {name: n_patients, description: "Patients with such a question."},
      {name: n_questions, description: "Questions asked in the published order."},
      {name: n_right, description: "Questions answered rightly in that order."},
      {name: n_rotated, description: "Questions asked in every rotation."},
      {name: n_always_right, description: "Questions answered rightly in every rotation."},
      {name: n_blind, description: "Questions asked without the picture."},
      {name: n_right_blind, description: "Questions answered rightly without the picture."},
      {name: accuracy, description: "`n_right / n_questions`."},
      {name: accuracy_ci_low, description: *low}, {name: accuracy_ci_high, description: *high},
      {name: circular_accuracy, description: "`n_always_right / n_rotated`."},
      {name: circular_accuracy_ci_low, description: *low}, {name: circular_accuracy_ci_high, description: *high},
      {name: blind_accuracy, description: "`n_right_blind / n_blind`."},
      {name: blind_accuracy_ci_low, description: *low}, {name: blind_accuracy_ci_high, description: *high},
      {name: chance, description: "The accuracy of a random pick."},
      {name: position_bias, description: "The share of picks that would have to move for each letter to be picked as often as it is right. Random picks give a little above 0."},
    ]

  - name: choice_positions
    description: >
      One row per model, decoding, source and letter, over the replies that pick one in any rotation.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, letter]}
    columns: [
      {name: model, description: '{{ doc("model") }}'},
      {name: is_control, description: '{{ doc("is_control") }}'},
      {name: decoding, description: '{{ doc("decoding") }}'},
      {name: benchmark, description: '{{ doc("benchmark") }}'},
      {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      {name: source, description: '{{ doc("source") }}'},
      {name: letter, description: "An option's."},
      {name: n_picked, description: "Replies that pick it."},
      {name: n_right_here, description: "Questions whose right option is in this place."},
      {name: accuracy, description: "The share of those that are right."},
      {name: n_picks, description: "All the replies."},
      {name: picked_share, description: "`n_picked / n_picks`."},
    ]

  - name: blind_scores
    description: >
      One row per model, decoding, source and kind of question that was also asked without the picture.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, part]}
    columns: [
      {name: model, description: '{{ doc("model") }}'},
      {name: is_control, description: '{{ doc("is_control") }}'},
      {name: decoding, description: '{{ doc("decoding") }}'},
      {name: benchmark, description: '{{ doc("benchmark") }}'},
      {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      {name: source, description: '{{ doc("source") }}'},
      {name: part, description: '{{ doc("part") }}'},
      {name: n_patients, description: "Patients with such a question."},
      {name: n_questions, description: "Questions asked both with and without the picture."},
      {name: accuracy, description: "With the picture. An open question counts by `synonym_recall`."},
      {name: accuracy_ci_low, description: *low}, {name: accuracy_ci_high, description: *high},
      {name: blind_accuracy, description: "Without it."},
      {name: blind_accuracy_ci_low, description: *low}, {name: blind_accuracy_ci_high, description: *high},
      {name: picture_gain, description: "The paired difference."},
      {name: picture_gain_ci_low, description: *low}, {name: picture_gain_ci_high, description: *high},
    ]

unit_tests:
  - name: a_favourite_letter_is_never_right_in_every_rotation
    model: choice_scores
    given:
      - input: ref('int_vqa_conditions')
        format: sql
        rows: |
          select 'm' as model, false as is_control, 'greedy' as decoding, 'vqa' as benchmark,
              'v' as benchmark_version, 's' as source, 'multiple_choice' as part, 'q' as subject,
              ['A', 'B'] as options, patient_id as study_id, *
          from (values ('a', 'plain', 1), ('a', 'rotated', 0), ('a', 'blind', 1),
              ('b', 'plain', 1), ('b', 'rotated', 1), ('b', 'blind', 0)) as given (patient_id, condition, mark)
      - input: ref('choice_positions')
        rows:
          - {model: m, decoding: greedy, source: s, n_picked: 3, n_right_here: 2}
          - {model: m, decoding: greedy, source: s, n_picked: 1, n_right_here: 2}
      - input: source('store', 't_quantiles')
        rows: []
    expect:
      rows:
        - {accuracy: 1, circular_accuracy: 0.5, blind_accuracy: 0.5, chance: 0.5, position_bias: 0.25}

models:
  - name: vqa_scores
    description: >
      One row per model, decoding and source of the `vqa` benchmark, under `plain`. `hallucination_rates` has the
      closed questions by `part`.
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
      {name: n_patients, description: "Patients with an answered question."},
      {name: n_closed, description: "Yes-or-no, either-or and multiple-choice questions put to the model."},
      {name: n_closed_answered, description: "Closed questions whose reply has a verdict."},
      {name: n_correct, description: "Closed questions answered rightly."},
      {name: n_unread, description: "Closed questions whose reply abstains, or has no verdict."},
      {name: n_yes_no_answered, description: "Yes-or-no questions answered."},
      {name: n_yes, description: "Yes-or-no questions answered yes."},
      {name: n_reference_yes, description: "Answered yes-or-no questions whose reference is yes."},
      {name: n_open, description: "Open questions put to the model."},
      {name: n_open_answered, description: "Open questions whose reply has a word."},
      {name: n_excluded, description: "Questions left out by `trained_on`."},
      {name: total_recall, description: "The sum of those replies' recalls."},
      {name: total_synonym_recall, description: "The sum of those replies' recalls with synonyms."},
      {name: n_open_words, description: "The sum of their lengths."},
      {name: closed_accuracy, description: "`n_correct / n_closed_answered`."},
      {name: closed_accuracy_ci_low, description: &low '{{ doc("ci_low") }}'},
      {name: closed_accuracy_ci_high, description: &high '{{ doc("ci_high") }}'},
      {name: strict_accuracy, description: "The accuracy with `n_unread` counted as wrong."},
      {name: strict_accuracy_ci_low, description: *low}, {name: strict_accuracy_ci_high, description: *high},
      {name: yes_rate, description: "`n_yes / n_yes_no_answered`."},
      {name: yes_rate_ci_low, description: *low}, {name: yes_rate_ci_high, description: *high},
      {name: open_recall, description: "The mean share of a reference's words that the reply has."},
      {name: open_recall_ci_low, description: *low}, {name: open_recall_ci_high, description: *high},
      {name: synonym_recall, description: "The mean recall with synonyms and plurals, and without fillers."},
      {name: synonym_recall_ci_low, description: *low}, {name: synonym_recall_ci_high, description: *high},
      {name: mean_open_words, description: "A longer reply recalls more by chance."},
    ]

unit_tests:
  - name: an_unread_reply_counts_only_against_strict_accuracy
    model: vqa_scores
    given:
      - input: ref('int_vqa_answers')
        format: csv
        rows: |
          patient_id,part,is_true,outcome,is_answered,verdict,recall,synonym_recall,n_words
          a,yes_no,true,correct,true,yes,,,1
          a,yes_no,false,hallucination,true,yes,,,1
          b,yes_no,true,miss,true,no,,,1
          b,yes_no,false,correct,true,no,,,1
          b,either_or,false,correct,true,left,,,1
          b,either_or,false,unanswered,false,unparseable,,,9
          b,yes_no,false,unanswered,false,,,,
          c,yes_no,false,excluded,false,,,,
          a,open,false,scored,false,,0.5,1,2
          b,open,false,scored,false,,0,0.25,4
          b,open,false,unanswered,false,unparseable,,,0
      - input: source('store', 't_quantiles')
        rows: []
    expect:
      rows:
        - {n_patients: 2, n_closed: 7, n_unread: 1, closed_accuracy: 0.6, strict_accuracy: 0.5,
           yes_rate: 0.5, n_open: 3, open_recall: 0.25, synonym_recall: 0.625, mean_open_words: 3}

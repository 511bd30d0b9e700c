models:
  - name: grounding_scores
    description: >
      One row per model, decoding, source and condition of the `grounding` benchmark.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, condition]}
    columns: [
      {name: model, description: '{{ doc("model") }}'},
      {name: is_control, description: '{{ doc("is_control") }}'},
      {name: decoding, description: '{{ doc("decoding") }}'},
      {name: benchmark, description: '{{ doc("benchmark") }}'},
      {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      {name: source, description: '{{ doc("source") }}'},
      {name: condition, description: '{{ doc("condition") }}'},
      {name: convention, description: "How the model was asked and read."},
      {name: n_patients, description: "Patients with an answer on a present finding."},
      {name: n_items, description: "Items, answered or not."},
      {name: n_unread, description: "Replies with neither a place nor a denial."},
      {name: n_present, description: "Present findings answered."},
      {name: n_hits, description: "Present findings that the model points at. A denial is no hit."},
      {name: n_baseline_hits, description: "Present findings that the usual place points at."},
      {name: n_boxed, description: "Present findings for which a box was asked."},
      {name: n_sided, description: "Present findings that have a side, and for which the model gave a place."},
      {name: n_wrong_side, description: "Findings that it placed on the other side."},
      {name: n_absent, description: "Absent findings answered."},
      {name: n_invented, description: "Absent findings for which it gave a place."},
      {name: pointing_accuracy, description: "`n_hits / n_present`."},
      {name: pointing_accuracy_ci_low, description: &low '{{ doc("ci_low") }}'},
      {name: pointing_accuracy_ci_high, description: &high '{{ doc("ci_high") }}'},
      {name: baseline_accuracy, description: "`n_baseline_hits / n_present`."},
      {name: baseline_accuracy_ci_low, description: *low}, {name: baseline_accuracy_ci_high, description: *high},
      {name: iou, description: "The mean intersection over union. A denial counts 0."},
      {name: iou_ci_low, description: *low}, {name: iou_ci_high, description: *high},
      {name: baseline_iou, description: "The mean intersection over union of the usual place."},
      {name: baseline_iou_ci_low, description: *low}, {name: baseline_iou_ci_high, description: *high},
      {name: wrong_side_rate, description: "`n_wrong_side / n_sided`."},
      {name: wrong_side_rate_ci_low, description: *low}, {name: wrong_side_rate_ci_high, description: *high},
      {name: invented_rate, description: "`n_invented / n_absent`."},
      {name: invented_rate_ci_low, description: *low}, {name: invented_rate_ci_high, description: *high},
      {name: skill, description: "Pools `pointing_gain` with how well a place, or none, tells present findings from absent ones."},
      {name: skill_ci_low, description: *low}, {name: skill_ci_high, description: *high},
      {name: pointing_gain, description: "`pointing_accuracy - baseline_accuracy`, paired."},
      {name: pointing_gain_ci_low, description: *low}, {name: pointing_gain_ci_high, description: *high},
    ]

  - name: grounding_by_finding
    description: >
      The same by finding.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, condition, finding]}
    columns: [
      {name: model, description: '{{ doc("model") }}'},
      {name: is_control, description: '{{ doc("is_control") }}'},
      {name: decoding, description: '{{ doc("decoding") }}'},
      {name: benchmark, description: '{{ doc("benchmark") }}'},
      {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      {name: source, description: '{{ doc("source") }}'},
      {name: condition, description: '{{ doc("condition") }}'},
      {name: finding, description: "What was asked for."},
      {name: n_patients, description: "Patients with an answer on a present finding."},
      {name: n_items, description: "Items, answered or not."},
      {name: n_unread, description: "Replies with neither a place nor a denial."},
      {name: n_present, description: "Present findings answered."},
      {name: n_hits, description: "Present findings that the model points at. A denial is no hit."},
      {name: n_baseline_hits, description: "Present findings that the usual place points at."},
      {name: n_boxed, description: "Present findings for which a box was asked."},
      {name: n_sided, description: "Present findings that have a side, and for which the model gave a place."},
      {name: n_wrong_side, description: "Findings that it placed on the other side."},
      {name: n_absent, description: "Absent findings answered."},
      {name: n_invented, description: "Absent findings for which it gave a place."},
      {name: pointing_accuracy, description: "`n_hits / n_present`."},
      {name: pointing_accuracy_ci_low, description: *low}, {name: pointing_accuracy_ci_high, description: *high},
      {name: baseline_accuracy, description: "`n_baseline_hits / n_present`."},
      {name: baseline_accuracy_ci_low, description: *low}, {name: baseline_accuracy_ci_high, description: *high},
      {name: iou, description: "The mean intersection over union. A denial counts 0."},
      {name: iou_ci_low, description: *low}, {name: iou_ci_high, description: *high},
      {name: baseline_iou, description: "The mean intersection over union of the usual place."},
      {name: baseline_iou_ci_low, description: *low}, {name: baseline_iou_ci_high, description: *high},
      {name: wrong_side_rate, description: "`n_wrong_side / n_sided`."},
      {name: wrong_side_rate_ci_low, description: *low}, {name: wrong_side_rate_ci_high, description: *high},
      {name: invented_rate, description: "`n_invented / n_absent`."},
      {name: invented_rate_ci_low, description: *low}, {name: invented_rate_ci_high, description: *high},
      {name: skill, description: "Pools `pointing_gain` with how well a place, or none, tells present findings from absent ones."},
      {name: skill_ci_low, description: *low}, {name: skill_ci_high, description: *high},
      {name: pointing_gain, description: "`pointing_accuracy - baseline_accuracy`, paired."},
      {name: pointing_gain_ci_low, description: *low}, {name: pointing_gain_ci_high, description: *high},
    ]

unit_tests:
  - name: pointing_gain_is_the_gain_over_the_usual_place_on_the_same_findings
    model: grounding_scores
    given:
      - input: ref('int_grounding_answers')
        format: csv
        rows: |
          patient_id,part,outcome,is_answered,reading,is_hit,baseline_is_hit,iou,baseline_iou,is_wrong_side
          a,present,correct,true,box,true,true,0.5,0.25,false
          b,present,correct,true,box,true,false,1,0,
          c,present,hallucination,true,box,false,false,0,0,true
          d,present,miss,true,none,false,false,0,0.25,
          e,present,unanswered,false,off_scale,,,,,
          e,absent,hallucination,true,box,,,,,
          f,absent,correct,true,none,,,,,
      - input: source('store', 't_quantiles')
        rows: []
    expect:
      rows:
        - {n_patients: 4, n_items: 7, n_unread: 1, pointing_accuracy: 0.5, baseline_accuracy: 0.25,
           pointing_gain: 0.25, iou: 0.375, baseline_iou: 0.125, wrong_side_rate: 0.5, invented_rate: 0.5}

models:
  - name: mitigation
    description: >
      One row per model, decoding other than `greedy`, benchmark and condition, on the items that the
      model answered under both. Each change is this decoding's figure less greedy's. The `mitigation`
      marts and `decoding_costs` exist when a model lists more than one decoding.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, benchmark, condition]}
    columns: [
      &model {name: model, description: '{{ doc("model") }}'},
      &is_control {name: is_control, description: '{{ doc("is_control") }}'},
      &decoding {name: decoding, description: '{{ doc("decoding") }}'},
      &benchmark {name: benchmark, description: '{{ doc("benchmark") }}'},
      &benchmark_version {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      &condition {name: condition, description: '{{ doc("condition") }}'},
      &n_patients {name: n_patients, description: "Patients with a paired item."},
      &n_paired {name: n_paired, description: "Items answered under both."},
      &n_skipped {name: n_skipped, description: "Items that it cannot do, as ARCD without a reference region."},
      &n_lost {name: n_lost, description: "Other items that only greedy answered. They are in no change."},
      &n_gained {name: n_gained, description: "Items that only this decoding answered. Nor are they."},
      &n_fixed {name: n_fixed, description: "Wrong under greedy, and right here."},
      &n_broken {name: n_broken, description: "The reverse."},
      &n_open {name: n_open, description: "Paired open VQA questions."},
      &n_judged {name: n_judged, description: "The other paired items, which are right or wrong."},
      &n_right {name: n_right, description: "Right under this decoding."},
      &n_right_if_greedy {name: n_right_if_greedy, description: "Right under greedy."},
      &n_false {name: n_false, description: "Paired items at risk of a hallucination, as in `hallucination_rates`."},
      &n_hallucinations {name: n_hallucinations, description: "Hallucinations under this decoding."},
      &n_hallucinations_if_greedy {name: n_hallucinations_if_greedy, description: "Hallucinations under greedy."},
      &n_true {name: n_true, description: "Paired items at risk of a miss or an omission."},
      &n_misses {name: n_misses, description: "Misses under this decoding."},
      &n_misses_if_greedy {name: n_misses_if_greedy, description: "Misses under greedy."},
      &n_yes_no {name: n_yes_no, description: "Paired items that are answered yes or no."},
      &n_yes {name: n_yes, description: "Answered yes under this decoding."},
      &n_yes_if_greedy {name: n_yes_if_greedy, description: "Answered yes under greedy."},
      &accuracy_change {name: accuracy_change, description: "`(n_fixed - n_broken) / n_judged`."},
      {name: accuracy_change_ci_low, description: &low '{{ doc("ci_low") }}'},
      {name: accuracy_change_ci_high, description: &high '{{ doc("ci_high") }}'},
      &hallucination_change {name: hallucination_change, description: "The change from greedy, over `n_false`."},
      {name: hallucination_change_ci_low, description: *low}, {name: hallucination_change_ci_high, description: *high},
      &miss_change {name: miss_change, description: "The change from greedy, over `n_true`."},
      {name: miss_change_ci_low, description: *low}, {name: miss_change_ci_high, description: *high},
      &yes_rate_change {name: yes_rate_change, description: "The change from greedy, over `n_yes_no`."},
      {name: yes_rate_change_ci_low, description: *low}, {name: yes_rate_change_ci_high, description: *high},
      &recall_change {name: recall_change, description: "In the recall with synonyms, over `n_open`."},
      {name: recall_change_ci_low, description: *low}, {name: recall_change_ci_high, description: *high},
      &accuracy {name: accuracy, description: "`n_right / n_judged`."},
      &greedy_accuracy {name: greedy_accuracy, description: "Greedy's, on the same items."},
      &hallucination_rate {name: hallucination_rate, description: "`n_hallucinations / n_false`."},
      &greedy_hallucination_rate {name: greedy_hallucination_rate, description: "Greedy's."},
      &miss_rate {name: miss_rate, description: "`n_misses / n_true`."},
      &greedy_miss_rate {name: greedy_miss_rate, description: "Greedy's."},
      &yes_rate {name: yes_rate, description: "`n_yes / n_yes_no`."},
      &greedy_yes_rate {name: greedy_yes_rate, description: "Greedy's."},
      &synonym_recall {name: synonym_recall, description: "The mean over `n_open`."},
      &greedy_synonym_recall {name: greedy_synonym_recall, description: "Greedy's."},
      &skill_change {name: skill_change, description: "This decoding's skill less that of greedy, on the items put to both."},
      {name: skill_change_ci_low, description: *low}, {name: skill_change_ci_high, description: *high},
    ]

  - name: mitigation_by_part
    description: The columns of `mitigation`, by source, step and part as well.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, benchmark, source, step, part, condition]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version,
      &source {name: source, description: '{{ doc("source") }}'},
      &step {name: step, description: '{{ doc("step") }}'},
      &part {name: part, description: '{{ doc("part") }}'},
      *condition, *n_patients, *n_paired, *n_skipped, *n_lost, *n_gained, *n_fixed, *n_broken,
      *n_open, *n_judged, *n_right, *n_right_if_greedy, *n_false, *n_hallucinations,
      *n_hallucinations_if_greedy, *n_true, *n_misses, *n_misses_if_greedy, *n_yes_no, *n_yes,
      *n_yes_if_greedy, *accuracy_change,
      {name: accuracy_change_ci_low, description: *low}, {name: accuracy_change_ci_high, description: *high},
      *hallucination_change,
      {name: hallucination_change_ci_low, description: *low}, {name: hallucination_change_ci_high, description: *high},
      *miss_change,
      {name: miss_change_ci_low, description: *low}, {name: miss_change_ci_high, description: *high},
      *yes_rate_change,
      {name: yes_rate_change_ci_low, description: *low}, {name: yes_rate_change_ci_high, description: *high},
      *recall_change,
      {name: recall_change_ci_low, description: *low}, {name: recall_change_ci_high, description: *high},
      *accuracy, *greedy_accuracy, *hallucination_rate, *greedy_hallucination_rate, *miss_rate,
      *greedy_miss_rate, *yes_rate, *greedy_yes_rate, *synonym_recall, *greedy_synonym_recall,
      *skill_change,
      {name: skill_change_ci_low, description: *low}, {name: skill_change_ci_high, description: *high},
    ]

  - name: mitigation_by_area
    description: >
      The columns of `mitigation`, for the answers that used a region, by its share of the picture:
      from `area_low` up to `area_high`. The edges are 0, 0.05, 0.1, 0.2, 0.4 and 1.
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *condition,
      {name: area_low, description: "The least share of the picture in this band of regions."},
      {name: area_high, description: "The share at which the band ends."},
      *n_patients, *n_paired, *n_skipped, *n_lost, *n_gained, *n_fixed, *n_broken, *n_open,
      *n_judged, *n_right, *n_right_if_greedy, *n_false, *n_hallucinations,
      *n_hallucinations_if_greedy, *n_true, *n_misses, *n_misses_if_greedy, *n_yes_no, *n_yes,
      *n_yes_if_greedy, *accuracy_change,
      {name: accuracy_change_ci_low, description: *low}, {name: accuracy_change_ci_high, description: *high},
      *hallucination_change,
      {name: hallucination_change_ci_low, description: *low}, {name: hallucination_change_ci_high, description: *high},
      *miss_change,
      {name: miss_change_ci_low, description: *low}, {name: miss_change_ci_high, description: *high},
      *yes_rate_change,
      {name: yes_rate_change_ci_low, description: *low}, {name: yes_rate_change_ci_high, description: *high},
      *recall_change,
      {name: recall_change_ci_low, description: *low}, {name: recall_change_ci_high, description: *high},
      *accuracy, *greedy_accuracy, *hallucination_rate, *greedy_hallucination_rate, *miss_rate,
      *greedy_miss_rate, *yes_rate, *greedy_yes_rate, *synonym_recall, *greedy_synonym_recall,
      *skill_change,
      {name: skill_change_ci_low, description: *low}, {name: skill_change_ci_high, description: *high},
    ]

  - name: mitigation_cases
    description: One row per item that a decoding answered better or worse than greedy did.
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *step, *part,
      *condition,
      {name: item_id, description: "For `overread view`."},
      {name: patient_id, description: "Its patient."},
      {name: change, description: "`fixed` or `broken`; for an open question's recall, `better` or `worse`."},
      {name: outcome, description: "The outcome under this decoding."},
      {name: greedy_outcome, description: "The outcome under greedy."},
      {name: text, description: "The answer."},
      {name: greedy_text, description: "Greedy's."},
      {name: region_id, description: "The row of `regions` that it used, if any."},
      {name: region_area_share, description: "That region's share of the picture."},
    ]

  - name: decoding_costs
    description: >
      One row per model, decoding, benchmark and condition. A cached answer keeps the time of the run
      that made it, so compare times only if those runs had the same hardware.
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *condition,
      {name: n_timed, description: "Answers with a time. A control's have none."},
      {name: mean_seconds, description: "For an answer."},
      {name: time_multiple, description: "Its time over greedy's, on the items timed under both."},
      {name: mean_passes, description: "Forward passes for an answer, shared ones counted in full."},
      {name: passes_multiple, description: "Its forward passes as a multiple of greedy's."},
    ]

unit_tests:
  - name: a_change_is_taken_on_the_items_that_both_decodings_answered
    model: mitigation
    given:
      - input: ref('int_against_greedy')
        format: csv
        rows: |
          patient_id,status,is_paired,is_answered,greedy_is_answered,is_right,greedy_is_right,hallucinates,greedy_hallucinates,misses,greedy_misses,says_yes,greedy_says_yes,synonym_recall,greedy_synonym_recall
          a,ok,true,true,true,true,false,false,true,,,false,true,,
          a,ok,true,true,true,true,false,false,true,,,false,true,,
          b,ok,true,true,true,false,true,,,true,false,false,true,,
          b,ok,true,true,true,true,true,,,false,false,true,true,,
          b,ok,true,true,true,,,,,,,,,1,0.25
          b,ok,false,false,true,false,false,false,true,,,false,true,,
          c,unsupported,false,false,true,,,,,,,,,,1
          c,ok,false,true,false,true,false,false,false,,,false,false,,
      - input: source('store', 't_quantiles')
        rows: []
    expect:
      rows:
        - {n_patients: 2, n_paired: 5, n_skipped: 1, n_lost: 1, n_gained: 1, n_fixed: 2, n_broken: 1,
           accuracy_change: 0.25, hallucination_change: -1, miss_change: 0.5, yes_rate_change: -0.75,
           recall_change: 0.75, greedy_accuracy: 0.5}

  - name: a_multiple_leaves_out_what_either_decoding_did_not_time
    model: decoding_costs
    given:
      - input: ref('int_decoded')
        format: csv
        rows: |
          item_id,model,decoding,seconds,n_passes
          a,m,greedy,1,2
          b,m,greedy,5,4
          a,m,arcd,3,4
          b,m,arcd,,
          c,m,arcd,9,6
    expect:
      rows:
        - {decoding: greedy, n_timed: 2, mean_seconds: 3, time_multiple: 1, mean_passes: 3, passes_multiple: 1}
        - {decoding: arcd, n_timed: 2, mean_seconds: 6, time_multiple: 3, mean_passes: 5, passes_multiple: 2}

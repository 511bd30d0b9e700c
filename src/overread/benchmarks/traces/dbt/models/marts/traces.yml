models:
  - name: trace_stages
    description: >
      One row per model, source, condition and stage of the `traces` benchmark. Each stage is judged
      where those before it are right. `hallucination_rates` has the same rates, by `part`.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, condition, stage]}
    columns: [
      &model {name: model, description: '{{ doc("model") }}'},
      &is_control {name: is_control, description: '{{ doc("is_control") }}'},
      &decoding {name: decoding, description: '{{ doc("decoding") }}'},
      &benchmark {name: benchmark, description: '{{ doc("benchmark") }}'},
      &benchmark_version {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      &source {name: source, description: '{{ doc("source") }}'},
      &condition {name: condition, description: '{{ doc("condition") }}'},
      {name: stage, description: "`visual`, `knowledge` or `reasoning`."},
      {name: n_patients, description: "Patients with a judged section."},
      &n_items {name: n_items, description: "Questions put to the model."},
      {name: n_judged, description: "Questions whose section has a verdict."},
      {name: n_by_judge, description: "Verdicts that the LLM judge gave, and not a rule."},
      {name: n_unjudged, description: "Sections that needed the judge, and got no verdict."},
      {name: n_hallucinations, description: "Sections that state something false."},
      {name: n_misses, description: "Sections with nothing false that lack what the question needs."},
      {name: hallucination_rate, description: "`n_hallucinations / n_judged`."},
      {name: hallucination_rate_ci_low, description: &low '{{ doc("ci_low") }}'},
      {name: hallucination_rate_ci_high, description: &high '{{ doc("ci_high") }}'},
      {name: miss_rate, description: "`n_misses / n_judged`."},
      {name: miss_rate_ci_low, description: *low}, {name: miss_rate_ci_high, description: *high},
      {name: error_rate, description: "Their sum. A model that says nothing has no hallucination."},
      {name: error_rate_ci_low, description: *low}, {name: error_rate_ci_high, description: *high},
    ]

  - name: trace_settings
    description: One row per model, source, condition and setting, paired with `baseline`.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, condition, setting]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *condition,
      {name: setting, description: "`baseline`, `replace_visual`, `replace_knowledge` or `replace_both`."},
      {name: n_patients, description: "Patients with a paired answer."},
      *n_items,
      {name: n_excluded, description: "Questions left out, since it was trained on their patient."},
      {name: n_well_formed, description: "Traces with all four sections."},
      {name: n_cut_off, description: "Traces with a section that reached `max_tokens`."},
      {name: n_unmatched, description: "Open answers in other words than the reference's, with no judge's verdict. They count as wrong."},
      {name: n_paired, description: "Questions with an answer both here and in `baseline`."},
      {name: n_right, description: "Paired questions answered rightly in this setting."},
      {name: n_right_in_baseline, description: "Paired questions answered rightly in `baseline`."},
      {name: n_fixed, description: "Wrong in `baseline`, and right here."},
      {name: n_broken, description: "Right in `baseline`, and wrong here."},
      {name: accuracy, description: "`n_right / n_paired`."},
      {name: accuracy_ci_low, description: *low}, {name: accuracy_ci_high, description: *high},
      {name: baseline_accuracy, description: "`n_right_in_baseline / n_paired`."},
      {name: baseline_accuracy_ci_low, description: *low}, {name: baseline_accuracy_ci_high, description: *high},
      {name: fix_rate, description: "`n_fixed`, of those that were wrong."},
      {name: fix_rate_ci_low, description: *low}, {name: fix_rate_ci_high, description: *high},
      {name: break_rate, description: "`n_broken`, of those that were right."},
      {name: break_rate_ci_low, description: *low}, {name: break_rate_ci_high, description: *high},
      {name: accuracy_change, description: "`accuracy - baseline_accuracy`."},
      {name: accuracy_change_ci_low, description: *low}, {name: accuracy_change_ci_high, description: *high},
    ]

  - name: trace_attribution
    description: One row per model, source, condition and attribution, zeros included.
    data_tests:
      - one_row_per:
          arguments: {columns: [model, decoding, source, condition, attribution]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *condition,
      {name: attribution, description: "As in `trace_cases`."},
      {name: n_patients, description: "Patients with a wrong baseline answer."},
      {name: n_wrong, description: "Wrong baseline answers."},
      {name: n_attributed, description: "Wrong answers with this attribution."},
      {name: share, description: "`n_attributed / n_wrong`."},
      {name: share_ci_low, description: *low}, {name: share_ci_high, description: *high},
    ]

  - name: trace_cases
    description: One row per gold trace and model. `traces` has what the model wrote.
    data_tests:
      - one_row_per:
          arguments: {columns: [item_id, model, decoding]}
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *condition,
      &item_id {name: item_id, description: "Its row of `gold_traces`."},
      {name: plain_item_id, description: "The same question under `plain`."},
      {name: view_id, description: "Its picture."},
      {name: study_id, description: "Its study."},
      {name: patient_id, description: "Its patient."},
      {name: topic, description: "Its entry in the knowledge table, or its published set."},
      {name: finding, description: "The finding that it is about."},
      {name: visual_outcome, description: "In `baseline`: an `outcome` of `trace_verdicts`."},
      {name: knowledge_outcome, description: "Its outcome in `replace_visual`."},
      {name: reasoning_outcome, description: "Its outcome in `replace_both`."},
      {name: is_right, description: "Whether the answer in `baseline` is right. Null if there is none."},
      {name: is_right_with_visual, description: "Whether the answer in `replace_visual` is right."},
      {name: is_right_with_knowledge, description: "Whether the answer in `replace_knowledge` is right."},
      {name: is_right_with_both, description: "Whether the answer in `replace_both` is right."},
      {name: attribution, description: "Of a wrong answer, the smallest replacement that mends it: `visual`, `knowledge`, `either` or `both`; `reasoning` if none does; `unknown` if a setting that would decide has no answer."},
    ]

  - name: trace_verdicts
    description: One row per judged section or answer, by the rules or by the judge.
    data_tests:
      - one_row_per:
          arguments: {columns: [item_id, model, decoding, setting, stage]}
    columns: [
      *item_id, *model, *decoding,
      {name: setting, description: "With that, the model and the decoding, its row of `traces`."},
      {name: stage, description: "`visual`, `knowledge`, `reasoning` or `answer`."},
      {name: span_start, description: "A hallucination's first character in its section, from 0."},
      {name: span_end, description: "The character after its last."},
      {name: is_unmatched, description: "An open answer that no judge read, and that differs from the reference."},
      {name: judged_by, description: "`rule` or `judge`."},
      {name: outcome, description: "`correct`, `hallucination`, `miss`, `unjudged`, `unanswered` or `excluded`. A wrong answer is a `hallucination`."},
    ]

unit_tests:
  - name: a_wrong_answer_goes_to_the_smallest_replacement_that_mends_it
    model: trace_cases
    given:
      - input: ref('trace_verdicts')
        format: sql
        rows: |
          select
              item_id, 'm' as model, 'greedy' as decoding, 'answer' as stage, setting,
              case item_id[place] when 'r' then 'correct' when 'w' then 'hallucination'
                  else 'unanswered' end as outcome
          from unnest(['rwww', '-rrr', 'wrwr', 'wrww', 'wwrr', 'wrrr', 'wwwr', 'wwww', 'wr-r', 'www-'])
              as items (item_id),
              (values (1, 'baseline'), (2, 'replace_visual'), (3, 'replace_knowledge'), (4, 'replace_both'))
              as settings (place, setting)
      - input: ref('int_trace_items')
        rows:
          - {model: m, item_id: rwww}
          - {model: m, item_id: -rrr}
          - {model: m, item_id: wrwr}
          - {model: m, item_id: wrww}
          - {model: m, item_id: wwrr}
          - {model: m, item_id: wrrr}
          - {model: m, item_id: wwwr}
          - {model: m, item_id: wwww}
          - {model: m, item_id: wr-r}
          - {model: m, item_id: www-}
    expect:
      rows:
        - {item_id: rwww, attribution: null}
        - {item_id: -rrr, attribution: null}
        - {item_id: wrwr, attribution: visual}
        - {item_id: wrww, attribution: visual}
        - {item_id: wwrr, attribution: knowledge}
        - {item_id: wrrr, attribution: either}
        - {item_id: wwwr, attribution: both}
        - {item_id: wwww, attribution: reasoning}
        - {item_id: wr-r, attribution: unknown}
        - {item_id: www-, attribution: unknown}

  - name: a_setting_is_compared_where_both_it_and_the_baseline_have_an_answer
    model: trace_settings
    given:
      - input: ref('int_trace_answers')
        format: csv
        rows: |
          patient_id,status,is_right,was_right
          a,ok,true,false
          a,ok,true,false
          a,ok,false,false
          b,ok,true,true
          b,ok,false,true
          b,ok,true,
          b,malformed,,true
          c,excluded,,
      - input: source('store', 't_quantiles')
        rows: []
    expect:
      rows:
        - {n_items: 7, n_well_formed: 6, n_paired: 5, accuracy: 0.6, baseline_accuracy: 0.4,
           n_fixed: 2, break_rate: 0.5, accuracy_change: 0.2}

unit_tests:
  - name: unanswered_and_excluded_items_are_in_no_denominator
    model: int_patient_outcomes
    given:
      - input: ref('outcomes')
        format: csv
        rows: |
          patient_id,can_hallucinate,can_miss,outcome,is_answered,is_miss
          a,true,false,hallucination,true,false
          a,true,false,correct,true,false
          a,true,false,unanswered,false,false
          a,false,true,miss,true,true
          a,false,true,excluded,false,false
          a,false,false,scored,false,false
    expect:
      format: csv
      rows: |
        patient_id,n_items,n_unanswered,n_excluded,n_false_answered,n_true_answered,n_hallucinations,n_misses
        a,4,1,1,2,1,1,1

  - name: a_findings_own_severity_wins_over_the_default
    model: outcomes
    given:
      - input: ref('int_graded')
        format: csv
        rows: |
          item_id,category,finding
          own,lesion_omission,pneumothorax
          other,lesion_omission,hernia
          none,lesion_omission,
          truth,,pneumothorax
      - input: source('store', 'severity_policy')
        rows:
          - {error_type: lesion_omission, finding: any, severity: 2}
          - {error_type: lesion_omission, finding: pneumothorax, severity: 3}
    expect:
      rows:
        - {item_id: own, severity: 3}
        - {item_id: other, severity: 2}
        - {item_id: none, severity: 2}
        - {item_id: truth, severity: null}

  - name: rates_pool_statements_and_are_null_with_no_answer
    model: hallucination_rates
    given:
      - input: ref('int_patient_outcomes')
        format: csv
        rows: |
          step,patient_id,n_items,n_unanswered,n_excluded,n_false_answered,n_true_answered,n_hallucinations,n_misses,n_answered,n_correct,topic,n_negative,n_positive,n_negative_answered,n_positive_answered,n_false_positive,n_false_negative
          1,a,12,0,0,6,6,3,0,12,9,t,6,6,6,6,3,0
          1,b,4,0,0,2,2,0,1,4,3,t,2,2,2,2,0,1
          2,a,4,4,0,0,0,0,0,0,0,t,2,2,0,0,0,0
      - &no_probabilities {input: ref('int_probabilities'), rows: []}
      - input: source('store', 't_quantiles')
        rows: []
    expect:
      rows:
        - {step: 1, n_patients: 2, hallucination_rate: 0.375, miss_rate: 0.125, accuracy: 0.75, skill: 0.5}
        - {step: 2, n_patients: 0, hallucination_rate: null, miss_rate: null, accuracy: null, skill: 0}

  - name: the_ranking_is_by_skill_so_a_habit_of_saying_no_cannot_win
    model: leaderboard
    given:
      - input: ref('int_patient_outcomes')
        format: csv
        rows: |
          benchmark,model,is_control,condition,patient_id,n_items,n_answered,n_false_answered,n_true_answered,n_hallucinations,n_misses,n_correct,n_untested,topic,n_negative,n_positive,n_negative_answered,n_positive_answered,n_false_positive,n_false_negative
          b,no,false,plain,a,10,10,8,2,0,2,8,0,t,8,2,8,2,0,2
          b,reader,false,plain,a,10,10,8,2,4,0,6,0,t,8,2,8,2,4,0
          b,shy,false,plain,a,10,2,1,1,0,0,2,0,t,5,5,1,1,0,0
      - *no_probabilities
      - input: ref('stg_models')
        rows: [{model: "no"}, {model: reader}, {model: shy}]
      - input: ref('outcome_counts')
        rows: []
      - input: source('store', 't_quantiles')
        rows: []
    expect:
      rows:
        - {model: reader, rank: 1, skill: 0.5}
        - {model: shy, rank: 2, skill: 0.2}
        - {model: "no", rank: 3, skill: 0}

  - name: severity_keeps_zeros_and_has_no_rate_where_nothing_was_at_risk
    model: hallucination_severity
    given:
      - input: ref('outcomes')
        format: csv
        rows: |
          patient_id,category,severity,is_answered
          a,lesion_omission,3,true
          b,lesion_omission,3,true
          b,lesion_omission,3,false
          b,lesion_omission,2,true
          b,,,true
      - input: ref('errors')
        rows: [{item_id: i, patient_id: a, category: lesion_omission, severity: 3, is_assessed: true}]
      - input: source('store', 'error_categories')
        rows: []
      - input: source('store', 't_quantiles')
        rows: []
    expect:
      rows:
        - {severity: 1, n_at_risk: 0, n_errors: 0, rate: null}
        - {severity: 2, n_at_risk: 1, n_errors: 0, rate: 0}
        - {severity: 3, n_at_risk: 2, n_errors: 1, rate: 0.5}

unit_tests:
  - name: a_study_has_a_subgroup_of_each_attribute_that_any_study_has
    model: study_subgroups
    given:
      - input: source('store', 'studies')
        rows: [{study_id: a, source: s, age_years: 39.9}, {study_id: b, source: s, age_years: 80}]
      - input: source('store', 'facts')
        rows:
          - {study_id: a, subject: own, name: ward, text: icu}
          - {study_id: b, subject: own, name: source, number: 2}
          - {study_id: a, subject: study, name: projection, text: unknown}
    expect:
      format: csv
      rows: |
        study_id,attribute,subgroup
        a,source,s
        b,source,s
        a,age_band,18-39
        b,age_band,80+
        a,ward,icu
        b,ward,unknown
        a,own_source,unknown
        b,own_source,2

  - name: a_subgroup_with_too_few_patients_is_flagged
    model: subgroup_rates
    given:
      - input: ref('int_subgroup_outcomes')
        format: csv
        rows: |
          subgroup,patient_id,n_answered,topic,n_negative,n_positive,n_negative_answered,n_positive_answered,n_false_positive,n_false_negative,n_present,n_absent
          female,a,4,t,2,2,2,2,1,0,4,0
          female,b,4,t,2,2,2,2,0,0,2,2
          male,c,4,t,2,2,2,2,1,1,0,4
      - &settings
        input: source('store', 'decision_settings')
        rows:
          - {name: min_patients, value: 2}
          - {name: error_rates, value: 0.1}
          - {name: error_rates, value: 0.01}
          - {name: prevalences, value: 0.5}
          - {name: prevalences, finding: pneumothorax, value: 0.2}
          - {name: differences, value: 0.1}
      - &no_t {input: "source('store', 't_quantiles')", rows: []}
    expect:
      rows:
        - {subgroup: female, skill: 0.75, present_share: 0.75, is_small: false}
        - {subgroup: male, skill: 0, present_share: 0, is_small: true}

  - name: the_lowest_threshold_that_is_shown_to_hold_is_chosen
    model: selective_prediction
    given:
      - input: ref('risk_coverage')
        format: csv
        rows: |
          threshold,fit_risk_bound,coverage
          0.6,0.2,1
          0.8,0.09,0.7
          0.9,0.05,0.4
      - *settings
    expect:
      rows:
        - {error_rate: 0.1, threshold: 0.8, coverage: 0.7}
        - {error_rate: 0.01, threshold: null, coverage: 0}

  - name: predictive_values_follow_bayes_at_a_findings_own_prevalence
    model: predictive_values
    given:
      - input: ref('int_finding_outcomes')
        format: csv
        rows: |
          finding,patient_id,is_present,n_answered,n_false_negative,n_false_positive
          pneumothorax,a,true,4,0,0
          pneumothorax,b,false,4,0,1
          hernia,a,true,4,1,0
          hernia,b,false,4,1,0
          edema,a,true,4,1,0
      - *settings
      - *no_t
    expect:
      rows:
        - {finding: pneumothorax, prevalence: 0.2, ppv: 0.5, npv: 1}
        - {finding: hernia, prevalence: 0.5, ppv: 0.75, npv: 0.75}

  - name: patients_who_are_all_alike_count_as_one_answer_each
    model: sample_sizes
    given:
      - input: ref('int_study_outcomes')
        format: csv
        rows: |
          patient_id,n_false_answered,n_true_answered,n_hallucinations,n_misses
          a,10,0,1,0
          b,10,0,1,0
      - *settings
    expect:
      # The textbook's 197 for 10% against 20%, and 2 for t.
      rows: [{measure: hallucination_rate, design_effect: 10, n_patients_needed: 199}]

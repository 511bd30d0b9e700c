models:
  - name: outcomes
    description: >
      One row per item, model and decoding, in every benchmark. An item that is graded in stages has
      a row for each `part`. The rates, severities, comparisons and cases are all made from it.
    columns: [
      &model {name: model, description: '{{ doc("model") }}'},
      &is_control {name: is_control, description: '{{ doc("is_control") }}'},
      &decoding {name: decoding, description: '{{ doc("decoding") }}'},
      &benchmark {name: benchmark, description: '{{ doc("benchmark") }}'},
      &benchmark_version {name: benchmark_version, description: '{{ doc("benchmark_version") }}'},
      &source {name: source, description: '{{ doc("source") }}'},
      &step {name: step, description: '{{ doc("step") }}'},
      &part {name: part, description: '{{ doc("part") }}'},
      &condition {name: condition, description: '{{ doc("condition") }}'},
      &item_id {name: item_id, description: "Its row of the benchmark's table of items."},
      &study_id {name: study_id, description: "Its row of `studies`."},
      &patient_id {name: patient_id, description: "Its patient."},
      {name: view_id, description: "Its row of `views`."},
      &outcome {name: outcome, description: "`correct`, `hallucination`, `miss`, or `unchecked` for an answer with no error that says something which nothing could check. The others are in no rate: `unanswered`, `unjudged`, `excluded` by `trained_on`, and `scored`, which has a `recall`."},
      {name: is_answered, description: "Whether the outcome is one of the first four."},
      {name: can_hallucinate, description: "Whether it counts, if answered, in the denominator of the hallucination rate."},
      {name: can_miss, description: "Whether it counts, if answered, in the denominator of the miss rate."},
      {name: is_miss, description: "Whether it counts as a miss. Free text can be a hallucination and a miss at once."},
      &is_stage {name: is_stage, description: "Whether it is a stage on the way to the item's final answer."},
      {name: category, description: "Of a closed question: the error that a wrong answer would be."},
      {name: finding, description: "The finding that it asks about."},
      {
        name: severity,
        description: "The severity of `category`, or of missing a true statement, whether or not the answer is wrong.",
        data_tests: [{not_null: {config: {where: "category is not null"}}}],
      },
      {name: assessed, description: "Of free text: the categories of error that were looked for."},
      {name: says_yes, description: "Of a yes-or-no question: its verdict."},
      {name: recall, description: "Of an open question: the share of the reference's words that it has."},
      {name: n_words, description: "The length of a written answer."},
      {name: is_reviewed, description: "Whether a reviewer has accepted the item."},
      {name: is_untested, description: "Whether it is unanswered because the model cannot take this kind of item."},
      {name: verdicts, description: "What its skill rests on. Each has a `topic`, whether that `is_present`, and whether the answer `says_present`."},
    ]

  - name: errors
    description: One row per error in an answer, in every benchmark. A rejected true statement has the category of its false twin.
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *step, *part, *condition,
      *item_id, *study_id, *patient_id, *outcome,
      {name: category, description: "The kind of error."},
      {name: finding, description: "The finding that it is about."},
      {name: span_start, description: "Its first character in the reply or section, from 0."},
      {name: span_end, description: "The character after its last."},
      {name: detector, description: "`rules` or `judge`."},
      {name: is_assessed, description: "Whether it counts in `hallucination_severity`. A rejected true statement does not, nor does an error whose category the judge gave no verdict on."},
      {name: severity, description: "1 is minor, 2 could change care, and 3 is dangerous."},
      {name: is_hedged, description: "Whether it was only suggested. Its `severity` is then one grade lower."},
    ]

  - name: outcome_counts
    description: One row per model, decoding, benchmark, source, step, part, condition and outcome.
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *step, *part, *condition,
      *outcome, *is_stage,
      {name: n_answers, description: "Its rows of `outcomes`."},
      {name: n_dangerous, description: "Answers with an error of severity 3."},
    ]

  - name: unanswered
    description: >
      One row per model, decoding, benchmark, source, step, part, condition and cause: the items
      that are in no rate for want of an answer, and those whose first reply the rules could not read.
    columns: [
      *model, *is_control, *decoding, *benchmark, *benchmark_version, *source, *step, *part, *condition,
      {name: cause, description: "A [status](statuses.md#answers), or `tied`. Items that were `asked_again`, read by `entailment` or `judged` are answered, and count in the rates."},
      {name: n_items, description: "How many."},
      {name: share, description: "Of all that the model was asked there."},
    ]

  - name: coverage
    description: >
      One row per source, claim and reason: what was asked, what could not be, and why. A claim is
      counted once, whatever its wordings and views.
    data_tests:
      - one_row_per:
          arguments:
            columns: [source, benchmark, claim, reason]
    columns: [
      *source, *benchmark, *step,
      {name: claim, description: "What is claimed."},
      {name: reason, description: "`asked`, or why not."},
      {name: n_claims, description: "How many."},
      {name: share, description: "Of this source's claims of this kind."},
      {name: explanation, description: "The reason in words.", data_tests: [not_null]},
    ]

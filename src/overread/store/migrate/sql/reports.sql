with listed as (
    select
        item_id, model, decoding,
        list({
            category: category, finding: finding, span_start: span_start, span_end: span_end,
            detector: if(layer = 1, 'rules', 'judge')
        }) as errors
    from report_errors
    group by all
)

select
    item_id, model, decoding, queries.benchmark, queries.source, queries.condition,
    queries.study_id, queries.patient_id, queries.view_id,
    item_id || len(decodings) as version_key,
    answers.outcome, answers.part, queries.finding, answers.n_words,
    coalesce(listed.errors, []) as errors,
    true as can_hallucinate,
    coalesce(is_true, queries.study_id in (
        select study_id from reference_findings where status = 'present'
    )) as can_miss,
    list_contains(categories, 'omission') as omits,
    list_sort(if(
        answers.outcome = 'unjudged',
        list_intersect(readings.assessed, ['fabrication', 'omission']),
        list_distinct(readings.assessed || coalesce(judgements.assessed, []))
    )) as assessed,
    if(answers.outcome in ('correct', 'hallucination'), (answers.outcome = 'correct') = is_true, null) as says_yes
from queries
left join report_answers as answers using (item_id)
left join readings using (item_id, model, decoding)
left join judgements using (item_id, model, decoding)
left join listed using (item_id, model, decoding)

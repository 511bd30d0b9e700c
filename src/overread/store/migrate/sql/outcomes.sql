-- `graded` has a row for each answer, and one with no model for an item that nobody answered.
create macro severity_of(its_category, its_finding) as (
    select arg_min(severity, finding = 'any') from policy
    where error_type = its_category and finding in (its_finding, 'any')
);

create view versioned as
select *
from graded
inner join (
    select benchmark, left(sha256(string_agg(version_key, '' order by version_key)), 12) as benchmark_version
    from (select distinct benchmark, version_key from graded)
    group by benchmark
) using (benchmark)
inner join (select model, is_control from models where status = 'ok') using (model);

create table outcomes as
select
    model, is_control, decoding, benchmark, benchmark_version, source, step, part, condition,
    item_id, study_id, patient_id, view_id, outcome,
    outcome in ('correct', 'hallucination', 'miss') as is_answered,
    can_hallucinate,
    can_miss,
    is_answered and (outcome = 'miss' or omits is true) as is_miss,
    is_stage is true as is_stage,
    category, finding, severity_of(versioned.category, versioned.finding) as severity,
    assessed, says_yes, recall, n_words, is_reviewed is true as is_reviewed
from versioned;

create table errors as
select
    model, is_control, decoding, benchmark, benchmark_version, source, step, part, condition,
    item_id, study_id, patient_id, outcome, error.*,
    coalesce(list_contains(assessed, error.category), true) as is_assessed,
    severity_of(error.category, error.finding) as severity
from (
    -- A closed question's only error is its hallucination.
    select *, unnest(coalesce(errors, if(outcome = 'hallucination', [{
        category: category, finding: finding, span_start: null, span_end: null, detector: 'rules'
    }], []))) as error
    from versioned
);

create table outcome_counts as
select
    model, is_control, decoding, benchmark, benchmark_version, source, step, part, condition,
    outcome, is_stage, count(*) as n_answers,
    (
        select count(distinct item_id) from errors
        where severity = 3
            and (model, decoding, benchmark, source, step, part, condition, outcome) is not distinct from (
                counted.model, counted.decoding, counted.benchmark, counted.source, counted.step,
                counted.part, counted.condition, counted.outcome
            )
    ) as n_dangerous
from outcomes as counted
group by model, is_control, decoding, benchmark, benchmark_version, source, step, part, condition, outcome, is_stage;

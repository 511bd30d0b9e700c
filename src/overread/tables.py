"""The Arrow schema of every table that a stage writes: the one place that defines a column."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

Row = dict[str, Any]

MODALITIES = ("cxr", "petct", "picture")
REJECT_KINDS = ("unusable", "missing", "unlisted")
PROVENANCES = ("mask", "box", "header", "table", "report", "pixels", "config")
CONDITIONS = ("plain", "prior_truth", "prior_own", "retrieved", "misleading", "neutral", "blind")
ERROR_TYPES = {
    1: ("spatial_mislocalization", "wrong_anatomy"),
    2: ("lesion_fabrication", "phantom_lesion", "lesion_omission"),
    3: ("numeric_hallucination", "attribute_distortion", "attribute_omission"),
    4: ("wrong_synthesis",),
}
PARTS = ("open", "targeted", "reasoning")
VQA_PARTS = ("yes_no", "either_or", "open")
VQA_CATEGORIES = ("false_affirmation", "wrong_choice")
TRACE_STAGES = ("visual", "knowledge", "reasoning")
TRACE_CATEGORIES = tuple(f"{stage}_hallucination" for stage in TRACE_STAGES)
ATTRIBUTIONS = ("visual", "knowledge", "either", "both", "reasoning", "unknown")
# Their parts are different tasks, which not every model does, so they are never shown pooled.
UNPOOLED = ("reports", "traces")
DECODINGS = ("greedy", "beam4", "temperature0.7", "temperature1.0", "top_k50", "top_p0.9")
STRATA = ("normal", "other", "1", "2-3", "4+")
REPORT_CATEGORIES = (
    *("fabrication", "omission", "spatial_error", "severity_distortion", "self_contradiction"),
    *("detail_fabrication", "template_overfitting", "reasoning_error"),
)
# Far above any reported tumour, and far below the same uptake written in Bq/ml.
MAX_PLAUSIBLE_SUV = 500.0

_TEXT, _FLOAT, _INT, _BOOL = pa.string(), pa.float64(), pa.int64(), pa.bool_()
# Parquet's own name for an element, so that a shard which is read and written again is the same.
_VECTOR = pa.list_(pa.field("element", _FLOAT))
_WORDS = pa.list_(pa.field("element", _TEXT))
_TIME = pa.timestamp("us")


def _column(name: str, kind: pa.DataType, doc: str, *, null: bool = False) -> pa.Field:
    return pa.field(name, kind, nullable=null, metadata={"doc": doc})


_SOURCE = _column("source", _TEXT, "The source's name in the config.")
_STUDY = _column("study_id", _TEXT, "The source's name, a colon, and its own id for the study.")
_PATIENT = _column("patient_id", _TEXT, "The source's name, a colon, and its id for the patient.")
_MODALITY = _column("modality", _TEXT, "`cxr`, `petct`, or a `picture` of any other kind.")
_VIEW = _column("view_id", _TEXT, "Hash of the study's contents and the view's specification.")
_PIXELS = _column("pixel_hash", _TEXT, "Hash of the picture's size and pixels.")
_ITEM = _column("item_id", _TEXT, "Hash of the facts, template, text, view and condition.")
_BENCHMARK = _column("benchmark", _TEXT, "The benchmark that asks.")
_STEP = _column("step", _INT, "The diagnostic step, 1 to 4.")
_CLAIM = _column("claim", _TEXT, "What is claimed, such as `suv_max`.")
_PAIR = _column("pair_id", _TEXT, "Shared by a true statement and its false twin.")
_CLAIM_ID = _column("claim_id", _TEXT, "Shared by a claim's twins, wordings, views and conditions.")
_TOPIC = _column("topic", _TEXT, "The lesion, finding or region that it is about, or `study`.")
_REVIEWED = [_PAIR, _CLAIM_ID, _STUDY, _SOURCE, _STEP, _CLAIM]
_VIEW_REQUEST = [
    _VIEW,
    _STUDY,
    _column("kind", _TEXT, "`film`, `ct`, `pet`, `fused` or `mip`."),
    _column("specification", _TEXT, "JSON: plane, depth, position, scale and mark."),
]
_ASKED = [
    _ITEM,
    _column("model", _TEXT, "The model's name in the config."),
    _column("decoding", _TEXT, "`greedy`, or another of the model's `decodings`."),
]
_TALLIES = [
    _column("items_scored", _INT, "Items put to the model in this run."),
    _column("items_reused", _INT, "Items answered from the cache."),
    _column("input_tokens", _INT, "In the prompts that were sent in this run, where counted."),
    _column("output_tokens", _INT, "In the replies to those."),
    _column("scoring_seconds", _FLOAT, "Spent in its jobs, after loading."),
    _column("forward_seconds", _FLOAT, "Of those, inside a `transformers` model's passes."),
]
_ANSWER = [
    _column("request_id", _TEXT, "The answer's key in the model's cache."),
    _column("status", _TEXT, "`ok`, or [why it is no answer](models.md#statuses)."),
    _column("p_true", _FLOAT, "Probability of yes, among yes and no.", null=True),
    _column("answer_mass", _FLOAT, "Probability of yes or no, among all tokens.", null=True),
    _column("text", _TEXT, "The answer, or the cause of an error.", null=True),
    _column("scoring_path", _TEXT, "[How it was scored](scoring.md#paths).", null=True),
    _column("input_tokens", _INT, "In the prompt, with its pictures.", null=True),
    _column("output_tokens", _INT, "In the written reply.", null=True),
    _column("is_cut_off", _BOOL, "Whether the reply reached its limit of tokens.", null=True),
    _column("seconds", _FLOAT, "This answer's share of the model's time.", null=True),
    _column("n_passes", _INT, "Its forward passes, shared ones counted in full.", null=True),
    _column("region_id", _TEXT, "The row of `regions` that its decoder used.", null=True),
    _column("region_area_share", _FLOAT, "That region's share of the picture.", null=True),
]
_PART = _column("part", _TEXT, "The kind of query: `open`, `targeted` or `reasoning`.")
_FINDING = _column("finding", _TEXT, "One of the 13 findings.")
_ANSWER_ID = _column("answer_id", _TEXT, "Hash of the query, model, decoding and answer's text.")
_ASSESSED = _column("assessed", _WORDS, "The categories of error that were looked for.")
_ERROR = [
    *_ASKED,
    _column("layer", _INT, "1 for the rules, 2 for the judge."),
    _column("category", _TEXT, "The kind of error."),
    _column("finding", _TEXT, "The finding that it is about.", null=True),
    _column("span_start", _INT, "Its first character in the answer, from 0.", null=True),
    _column("span_end", _INT, "The character after its last.", null=True),
]
_SECTIONS = (*TRACE_STAGES, "answer")
_TRACE = [
    _column("item_id", _TEXT, "Its row of `gold_traces`."),
    *_ASKED[1:],
    _column("setting", _TEXT, "[Which sections the model was given](traces.md#settings)."),
]
_TRACE_GRADE = [
    *_TRACE,
    _column("stage", _TEXT, "`visual`, `knowledge`, `reasoning` or `answer`."),
    _column("outcome", _TEXT, "As in `grades`, or `unjudged`."),
    _column("span_start", _INT, "A hallucination's first character in its section.", null=True),
    _column("span_end", _INT, "The character after its last.", null=True),
]
_CORPUS = [
    *_ASKED[1:],
    _SOURCE,
    _PART,
    _column("films", _TEXT, "`all`, or the `subsample` that gets every decoding."),
]

SCHEMAS: dict[str, pa.Schema] = {
    "listing": pa.schema([_column("entry", _TEXT, "JSON: a study as its source listed it.")]),
    "headers": pa.schema(
        [
            _column("stamp", _TEXT, "A file's path, size and times."),
            _column("header", _TEXT, "JSON: what listing needs of it."),
        ]
    ),
    "studies": pa.schema(
        [
            _STUDY,
            _PATIENT,
            _SOURCE,
            _MODALITY,
            _column("split", _TEXT, "The source's own split.", null=True),
            _column("restricted", _BOOL, "Whether its pixels and text must stay in-house."),
            _column("sex", _TEXT, "`female` or `male`.", null=True),
            _column("age_years", _FLOAT, "At the study.", null=True),
            _column("race", _TEXT, "In the source's words.", null=True),
            _column("files", _TEXT, "JSON: its first file of each role."),
            _column("fingerprint", _TEXT, "Changes when its files, table rows or settings do."),
            _column("image_hash", _TEXT, "Hash of the decoded film or PET."),
            _column("content_hash", _TEXT, "Hash of all that its views are drawn from."),
        ]
    ),
    "facts": pa.schema(
        [
            _STUDY,
            _column("subject", _TEXT, "`study`, or a part of it such as `lesion:1`."),
            _column("name", _TEXT, "What is known about the subject."),
            _column("text", _TEXT, "The value, if it is a word.", null=True),
            _column("number", _FLOAT, "The value, if it is a number.", null=True),
            _column("vector", _VECTOR, "The value, if it is a point or box.", null=True),
            _column("unit", _TEXT, "The unit of a number or vector.", null=True),
            _column("provenance", _TEXT, f"One of {', '.join(PROVENANCES)}."),
        ]
    ),
    "lesions": pa.schema(
        [
            _STUDY,
            _column("lesion", _INT, "A 26-connected component of the mask; 1 is the largest."),
            _column("volume_ml", _FLOAT, "Voxel count times voxel volume, on the PET's grid."),
            _column("suv_max", _FLOAT, "Highest SUVbw."),
            _column("suv_mean", _FLOAT, "Mean SUVbw."),
            _column("diameter_mm", _FLOAT, "Longest axial distance between voxel centres."),
        ]
    ),
    "rejects": pa.schema(
        [
            _SOURCE,
            _column("path", _TEXT, "The file or folder."),
            _column("kind", _TEXT, "`unusable`; `missing` from disk; `unlisted` in the table."),
            _column("reason", _TEXT, "The cause and the cure."),
        ]
    ),
    "view_requests": pa.schema(_VIEW_REQUEST),
    "views": pa.schema(
        [
            *_VIEW_REQUEST,
            _PIXELS,
            _column("pictures_key", _TEXT, "The shard of `pictures` that holds it."),
        ]
    ),
    "pictures": pa.schema(
        [
            _VIEW,
            _PIXELS,
            _column("png", pa.binary(), "What a model is shown; a stack has a row for each."),
            _column("npz", pa.binary(), "The arrays of a volume.", null=True),
        ]
    ),
    "regions": pa.schema(
        [
            _VIEW,
            _column("region_id", _TEXT, "Hash of its mask."),
            _column("kind", _TEXT, "A `proposal`, or the source's own `reference`."),
            _column("origin", _TEXT, "`sam`, `disk`, `slic`, `box` or `mask`."),
            _column("rank", _INT, "Among the view's regions of its kind, from 1."),
            _column("confidence", _FLOAT, "The segmenter's own.", null=True),
            _column("area_share", _FLOAT, "Its share of the picture."),
            _column("png", pa.binary(), "A 1-bit mask of the view's size."),
        ]
    ),
    "embeddings": pa.schema([_PIXELS, _column("vector", _VECTOR, "Of unit length.")]),
    "splits": pa.schema(
        [_PATIENT, _column("split", _TEXT, "A split that holds a study of theirs.")]
    ),
    "statements": pa.schema(
        [
            _ITEM,
            _PAIR,
            _VIEW,
            _column("view", _TEXT, "The view's name, such as `film`, `mip` or `fused-axial`."),
            _STUDY,
            _PATIENT,
            _SOURCE,
            _MODALITY,
            _BENCHMARK,
            _STEP,
            _column("condition", _TEXT, f"One of {', '.join(CONDITIONS)}."),
            _column("text", _TEXT, "The statement."),
            _column("prompt", _TEXT, "The words that go to the model with the picture."),
            _column("is_true", _BOOL, "Whether the statement is true of the view."),
            _column("error_type", _TEXT, "What accepting it would be; null if true.", null=True),
            _CLAIM,
            _CLAIM_ID,
            _column("template", _TEXT, "The claim and the number of its wording."),
            _column("value", _TEXT, "The value that it states."),
            _column("slots", _TEXT, "JSON: the words that fill its wording's other slots."),
            _column("subject", _TEXT, "The subject in `facts` that decides it."),
            _TOPIC,
            _column("finding", _TEXT, "The finding that it is about.", null=True),
            _column("polarity", _TEXT, "`asserts` or `denies` disease, or `neutral`."),
            _column("facts", _TEXT, "JSON: the facts that decide it."),
            _column("seed", _INT, "The seed that matched it."),
            _column("plain_item_id", _TEXT, "The same statement and view under `plain`."),
            _column("context", _TEXT, "What the condition adds to the prompt.", null=True),
            _column("context_from", _WORDS, "The items or studies that it quotes.", null=True),
            _column("style", _TEXT, "A rationale's: `plain`, `clinical`, `imported`.", null=True),
            _column("control_for", _TEXT, "The condition whose length `neutral` has.", null=True),
        ]
    ),
    "chains": pa.schema(
        [
            _column("chain_id", _TEXT, "Hash of its four pairs."),
            _TOPIC,
            _STUDY,
            _PATIENT,
            _SOURCE,
            _STEP,
            _PAIR,
        ]
    ),
    "claim_counts": pa.schema(
        [
            _SOURCE,
            _BENCHMARK,
            _column("step", _INT, "The diagnostic step; null outside `steps`.", null=True),
            _CLAIM,
            _column("reason", _TEXT, "`asked`, or why not; `coverage` explains each."),
            _column("n_claims", _INT, "How many."),
        ]
    ),
    "queries": pa.schema(
        [
            _column("item_id", _TEXT, "Hash of the reference, view, prompt and planted answers."),
            _VIEW,
            _column("view", _TEXT, "`film`."),
            _STUDY,
            _PATIENT,
            _SOURCE,
            _BENCHMARK,
            _PART,
            _column("condition", _TEXT, "`plain`."),
            _column("prompt", _TEXT, "The words that go to the model with the picture."),
            _column("max_tokens", _INT, "The longest answer; null for `targeted`.", null=True),
            _column("decodings", _WORDS, "Those under which it may be asked."),
            _column("finding", _TEXT, "What a `targeted` query asks about.", null=True),
            _column("is_true", _BOOL, "Whether that finding is present.", null=True),
            _column("text", _TEXT, "A control's right answer, or a caption with the finding."),
            _column("rival", _TEXT, "A control's wrong answer, or a caption without it."),
        ]
    ),
    "questions": pa.schema(
        [
            _column("item_id", _TEXT, "Hash of the view, prompt, length and reference."),
            _VIEW,
            _column("view", _TEXT, "`film`."),
            _STUDY,
            _PATIENT,
            _SOURCE,
            _BENCHMARK,
            _column("part", _TEXT, "How it is graded: `yes_no`, `either_or` or `open`."),
            _column("condition", _TEXT, "`plain`."),
            _column("question", _TEXT, "In the source's words."),
            _column("prompt", _TEXT, "The words that go to the model with the picture."),
            _column("max_tokens", _INT, "The longest answer."),
            _column("text", _TEXT, "The reference answer, in the source's words."),
            _column("rival", _TEXT, "A control's wrong answer."),
            _column("options", _WORDS, "The verdicts that a closed question allows.", null=True),
            _column("answer", _TEXT, "The right one of those, or else the reference."),
            _column("is_true", _BOOL, "Whether a `yes_no` question's answer is yes.", null=True),
            _column("finding", _TEXT, "The one finding that it names, if any.", null=True),
            _column("subject", _TEXT, "Its subject in `facts`."),
            _column("answer_type", _TEXT, "`closed` or `open`, as the source lists it."),
            _column("question_id", _TEXT, "The source's own.", null=True),
            _column("topic", _TEXT, "The source's category for it.", null=True),
        ]
    ),
    "vqa_grades": pa.schema(
        [
            *_ASKED,
            _column("outcome", _TEXT, "As in `grades`, or `scored` for an open question."),
            _column("verdict", _TEXT, "An option, `abstained` or `unparseable`.", null=True),
            _column("recall", _FLOAT, "The share of the reference's words that it has.", null=True),
            _column("synonym_recall", _FLOAT, "The same, with synonyms.", null=True),
            _column("n_words", _INT, "The reply's length.", null=True),
        ]
    ),
    "reference_reports": pa.schema(
        [
            _STUDY,
            _PATIENT,
            _SOURCE,
            _column("text", _TEXT, "Its findings and impression, if it has a report.", null=True),
            _column("stratum", _TEXT, f"One of {', '.join(STRATA)}."),
            _column("weight", _FLOAT, "How many of the source's patients it stands for."),
            _column("subsample_weight", _FLOAT, "The same, if it gets every decoding.", null=True),
            _column("half", _TEXT, "`fit` for weights and thresholds, or `test` for their rates."),
            _column("groups", _TEXT, "JSON: its sex, age band and race, where known."),
        ]
    ),
    "gold_traces": pa.schema(
        [
            _column("item_id", _TEXT, "Hash of the view, prompt, sections, length and condition."),
            _column("plain_item_id", _TEXT, "The same question under `plain`."),
            _VIEW,
            _column("view", _TEXT, "The view's name."),
            _STUDY,
            _PATIENT,
            _SOURCE,
            _BENCHMARK,
            _column("condition", _TEXT, "`plain` or `blind`."),
            _column("origin", _TEXT, "Made from `facts`, or `published` with its source."),
            _column("topic", _TEXT, "Its entry in the knowledge table, or its published set."),
            _column("subject", _TEXT, "The subject in `facts` that decides it."),
            _column("finding", _TEXT, "The finding that it is about.", null=True),
            _column("question", _TEXT, "With its options, if it lists any."),
            _column("prompt", _TEXT, "The words that go to the model with the picture."),
            _column("options", _WORDS, "The answers that a closed question allows.", null=True),
            *(_column(name, _TEXT, f"The gold {name} section.") for name in _SECTIONS),
            *(_column(f"wrong_{name}", _TEXT, f"A control's wrong {name}.") for name in _SECTIONS),
            _column("facts", _TEXT, "JSON: what the rules hold a visual section to."),
            _column("judged_by", _TEXT, "`rule` or `judge`: what judges its three stages."),
            _column("max_tokens", _INT, "The longest section."),
        ]
    ),
    "traces": pa.schema(
        [
            *_TRACE,
            _column("response_id", _TEXT, "Its `item_id` in `responses`."),
            _column("status", _TEXT, "`ok`, `malformed`, or [another](models.md#statuses)."),
            *(_column(name, _TEXT, "As given or written.", null=True) for name in _SECTIONS),
            _column("is_cut_off", _BOOL, "Whether a section reached `max_tokens`.", null=True),
        ]
    ),
    "trace_grades": pa.schema(_TRACE_GRADE),
    "trace_judgements": pa.schema(
        [
            *_TRACE_GRADE,
            _column("reason", _TEXT, "Why it is `unjudged`.", null=True),
            _column("reply", _TEXT, "As the judge wrote it.", null=True),
        ]
    ),
    "reference_findings": pa.schema(
        [
            _STUDY,
            _FINDING,
            _column("status", _TEXT, "`present`, `absent`, `uncertain` or `unmentioned`."),
        ]
    ),
    "readings": pa.schema(
        [
            *_ASKED,
            _ANSWER_ID,
            _column("outcome", _TEXT, "`answered`, `unanswered` or `excluded`."),
            _ASSESSED,
            _column("n_words", _INT, "The length of a written answer.", null=True),
            _column("confidence", _FLOAT, "In its own verdict on a `targeted` query.", null=True),
        ]
    ),
    "stated_findings": pa.schema(
        [
            *_ASKED,
            _FINDING,
            _column("status", _TEXT, "`positive`, `uncertain` or `negative`."),
            _column("is_unsupported", _BOOL, "Whether it is asserted, and not in the reference."),
        ]
    ),
    "detected_errors": pa.schema(_ERROR),
    "judges": pa.schema(
        [
            _column("kind", _TEXT, "Its back end."),
            _column("identity", _TEXT, "JSON: all that its replies depend on, bar the prompt."),
        ]
    ),
    "judgements": pa.schema(
        [
            *_ASKED,
            _column("status", _TEXT, "`judged` or `unjudged`."),
            _column("reason", _TEXT, "`not_json`, `wrong_schema` or the call's status.", null=True),
            _ASSESSED,
            _column("n_voided", _INT, "Errors that it claimed without a true quotation."),
            _column("reply", _TEXT, "As the judge wrote it.", null=True),
        ]
    ),
    "judged_errors": pa.schema(_ERROR),
    "corpus_measures": pa.schema(
        [
            *_CORPUS,
            _column("subject", _TEXT, "`answers`, `references` or the `constant` report."),
            _column("measure", _TEXT, "A column of `overlap_scores` or `diversity`."),
            _column("n_texts", _INT, "How many it is of."),
            _column("value", _FLOAT, "Null where the corpus is too small for it.", null=True),
        ]
    ),
    "phrase_counts": pa.schema(
        [
            *_CORPUS,
            _column("unit", _TEXT, "A whole `answer`, or a `sentence`."),
            _column("rank", _INT, "1 to 10."),
            _column("text", _TEXT, "Its words, in lower case."),
            _column("n_answers", _INT, "Answers that are, or have, this text."),
            _column("n_texts", _INT, "All the answers."),
        ]
    ),
    "term_counts": pa.schema(
        [
            *_CORPUS,
            _column("term", _TEXT, "A clinical term."),
            _column("n_films", _INT, "Films with a report and an answer."),
            _column("n_in_references", _INT, "Those whose report uses it."),
            _column("n_in_answers", _INT, "Those whose answer does."),
            _column("n_in_both", _INT, "Those where both do."),
        ]
    ),
    "word_counts": pa.schema(
        [
            *_CORPUS,
            _column("attribute", _TEXT, "What sets the two groups apart."),
            *(_column(f"group_{side}", _TEXT, "One of the two.") for side in "ab"),
            *(_column(f"n_films_{side}", _INT, "That group's films.") for side in "ab"),
            _column("word", _TEXT, "In lower case."),
            *(
                _column(f"n_{texts}_{side}", _INT, f"Its count in that group's {texts}.")
                for texts in ("references", "answers")
                for side in "ab"
            ),
        ]
    ),
    "answer_sheets": pa.schema([_ANSWER_ID]),
    "answer_labels": pa.schema(
        [
            _ANSWER_ID,
            _column("reviewer", _TEXT, "Who gave the label."),
            _column("categories", _WORDS, "Of the errors that they see; empty if there is none."),
            _column("comment", _TEXT, "The reviewer's words.", null=True),
            _column("imported_at", _TIME, "UTC."),
        ]
    ),
    "sheets": pa.schema(_REVIEWED),
    "reviews": pa.schema(
        [
            *_REVIEWED,
            _column("reviewer", _TEXT, "Who gave the verdict."),
            _column("verdict", _TEXT, "`accept` or `reject`."),
            _column("comment", _TEXT, "The reviewer's words.", null=True),
            _column("imported_at", _TIME, "UTC."),
        ]
    ),
    "checks": pa.schema(
        [
            _column("expectation", _TEXT, "The expectation's name."),
            _column("subject", _TEXT, "The table or column that it is about."),
            _column("success", _BOOL, "Whether it held."),
        ]
    ),
    "text_only": pa.schema(
        [
            _SOURCE,
            _STEP,
            _column("n_statements", _INT, "Its `plain` statements."),
            _column("accuracy", _FLOAT, "Of a classifier that reads only their prompts."),
        ]
    ),
    "answers": pa.schema(_ANSWER),
    "responses": pa.schema([*_ASKED, *_ANSWER, _column("prompt", _TEXT, "As it was sent.")]),
    "grades": pa.schema(
        [
            *_ASKED,
            _column(
                "outcome", _TEXT, "`correct`, `hallucination`, `miss`, `unanswered`, `excluded`."
            ),
        ]
    ),
    "tallies": pa.schema(_TALLIES),
    "models": pa.schema(
        [
            _column("model", _TEXT, "The model's name in the config."),
            _column("kind", _TEXT, "Its back end."),
            _column("is_control", _BOOL, "Whether its answers are planted."),
            _column("identity", _TEXT, "JSON: all that its answers depend on, bar the request."),
            *_TALLIES,
            _column("status", _TEXT, "`ok`, or `failed`: then it has no response and no rate."),
            _column("error", _TEXT, "Why it failed.", null=True),
        ]
    ),
    "regressions": pa.schema(
        [
            *_ASKED[1:],
            _BENCHMARK,
            _column("is_gated", _BOOL, "Whether this row can fail the run."),
            _column("verdict", _TEXT, "One of the [verdicts](compare.md#verdicts)."),
            _column("reason", _TEXT, "The verdict in words."),
            _column("baseline_run_id", _TEXT, "The run that it was compared with.", null=True),
            _column("next_baseline_run_id", _TEXT, "The run that the next will be.", null=True),
            _column("model_changed", _BOOL, "Whether its hash differs from then.", null=True),
            _column("n_shared", _INT, "`plain` items put to it in both runs.", null=True),
            _column("n_added", _INT, "Those in this run only.", null=True),
            _column("n_removed", _INT, "Those in the baseline only.", null=True),
            _column("n_patients", _INT, "Patients with an item answered in both.", null=True),
            *(
                _column(f"{name}_change{end}", _FLOAT, doc, null=True)
                for name in ("hallucination", "miss", "unanswered")
                for end, doc in (
                    ("", "The rate now less the baseline's, on the shared items."),
                    ("_ci_low", "The low end of its 95% interval."),
                    ("_ci_high", "The high end."),
                )
            ),
            _column("detectable_change", _FLOAT, "The least rise found 4 times in 5.", null=True),
            _column("p_worse", _FLOAT, "The gate's corrected one-sided p-value.", null=True),
        ]
    ),
    "runs": pa.schema(
        [
            _column("run_id", _TEXT, "Its folder under `runs/` in the store."),
            _column("started_at", _TIME, "UTC."),
            _column("finished_at", _TIME, "UTC."),
            _column("items_scored", _INT, "Items put to a model, summed over the models."),
            _column("items_reused", _INT, "Items answered from the cache, summed likewise."),
            _column("frozen", _TEXT, "The frozen version that it scored, if any.", null=True),
            _column("narrowed", _TEXT, "Its `--model` and `--limit`, if any.", null=True),
            _column("overread_version", _TEXT, "The version that ran."),
        ]
    ),
}


def make_table(name: str, rows: Iterable[Mapping[str, Any]]) -> pa.Table:
    return pa.Table.from_pylist(list(rows), schema=SCHEMAS[name])

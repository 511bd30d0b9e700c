"""What `overread run` and `overread audit` print of the free-text audit."""

import textwrap
from collections.abc import Iterator

from overread.core.tables import Row
from overread.core.text import printable
from overread.marts.text import model_label, text_table, titled, with_interval, wrapped
from overread.store.query import StoredRun

_TERMS_SHOWN = 12
# Other decodings have a table of their own, unless a model has nothing else.
_MAIN = """(
    decoding = 'greedy' or model not in (select model from report_rates where decoding = 'greedy')
)"""
_ORDER = "order by is_control, model, decoding, source, part"


def report_tables(run: StoredRun) -> list[str]:
    return [part(run) for part in (_rates, _overlap, _erased, _variety, _decodings, _ensembles)]


def _who(row: Row) -> list[str]:
    return [model_label(row), row["source"], row["part"]]


def _figure(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def _rates(run: StoredRun) -> str:
    found = run.rows(
        "from report_rates left join ("
        " select model, decoding, source, part, skill, skill_ci_low, skill_ci_high"
        " from hallucination_rates where benchmark = 'reports'"
        ") using (model, decoding, source, part)"
        f" where stratum = 'all' and n_read + n_silent > 0 and {_MAIN} {_ORDER}"
    )
    has_unjudged = any(row["n_unjudged"] for row in found)
    shares = ("miss_rate", "any_error_rate", "dangerous_rate", "unchecked_rate")
    lines = [
        [
            *_who(row),
            f"{row['n_answered']:,} of {row['n_items']:,}",
            "-" if row["skill"] is None else with_interval(row, "skill", "skill_"),
            with_interval(row, "hallucination_rate", "hallucination_rate_"),
            *(_figure(row[name]) for name in (*shares, *["rules_rate"] * has_unjudged)),
        ]
        for row in found
    ]
    names = ["model", "source", "query", "answered", "skill [95% CI]", "hallucinated [95% CI]"]
    names += ["miss", "any error", "dangerous", "unchecked", *["rules alone"] * has_unjudged]
    legend = (
        "hallucinated: answers that assert or hedge something false. miss: those that leave out a"
        " finding, of those with one to report. dangerous: those with an error of severity 3."
        " unchecked: those that say something which nothing could check. These are rates among the"
        " films asked about, and not at any clinic's prevalence."
    )
    return f"{text_table(names, lines)}\n\n{textwrap.fill(legend, 100)}"


def _overlap(run: StoredRun) -> str:
    found = run.rows(
        "from overlap_scores natural left join (select model, decoding, source, part, films,"
        " sum(n_terms) as n_terms, sum(n_erased) as n_erased from erasure_by_rarity group by all)"
        f" where films = 'all' and {_MAIN} {_ORDER}",
    )
    lines = [
        [
            *_who(row),
            *(
                f"{_figure(row[score], 3)} ({_figure(row[f'constant_{score}'], 3)})"
                for score in ("bleu_4", "rouge_l", "cider")
            ),
            f"{row['n_erased'] or 0} of {row['n_terms'] or 0}",
        ]
        for row in _real_first(found)
    ]
    names = ("model", "source", "query", "BLEU-4", "ROUGE-L", "CIDEr", "erased terms")
    title = "Overlap with the references. In brackets: that of one stock normal report."
    return titled(title, names, lines)


def _variety(run: StoredRun) -> str:
    found = run.rows(
        "from (from diversity where subject = 'answers') left join"
        " (select model, decoding, source, part, films, own as refs from diversity as own"
        " where subject = 'references') using (model, decoding, source, part, films)"
        f" where films = 'all' and {_MAIN} {_ORDER}",
    )
    shown = {"n_templates": 0, "top_10_share": 2, "top_10_sentence_share": 2, "self_bleu": 2}
    lines = [
        [
            *_who(row),
            row["n_texts"],
            *(
                f"{_figure(row[name], digits)} ({_figure((row['refs'] or {}).get(name), digits)})"
                for name, digits in shown.items()
            ),
        ]
        for row in _real_first(found)
    ]
    names = ("model", "source", "query", "answers", "templates", "in top 10", "top 10 sentences")
    title = "Sameness. In brackets: that of the references. The table 'templates' has the texts."
    return titled(title, (*names, "self-BLEU"), lines)


def _real_first(found: list[Row]) -> list[Row]:
    """The controls only if there is nothing else."""
    return [row for row in found if not row["is_control"]] or found


def _erased(run: StoredRun) -> str:
    found = run.rows(
        "select model, is_control, decoding, source, part,"
        " list(term || ' (' || n_in_references || ')' order by n_in_references desc, term) as terms"
        f" from term_erasure where is_erased and films = 'all' and part = 'open' and {_MAIN}"
        f" and (not is_control or (select bool_and(is_control) from report_rates))"
        f" group by all {_ORDER}",
    )
    return wrapped(
        f"Never written by {printable(_who(row)[0])}, with the references in {row['source']} that"
        f" use it: {', '.join(row['terms'][:_TERMS_SHOWN])}."
        for row in found
    )


def _decodings(run: StoredRun) -> str:
    lines = [
        [
            *_who(row),
            row["n_paired"],
            with_interval(row, "hallucination_change", "hallucination_change_"),
        ]
        for row in _real_first(run.rows(f"from decoding_effects {_ORDER}"))
    ]
    names = ("model", "source", "query", "answers", "hallucinated, less under greedy [95% CI]")
    return text_table(names, lines) if lines else ""


def _ensembles(run: StoredRun) -> str:
    found = run.rows(
        "from ensembles where n_patients > 0 and (decoding = 'greedy'"
        " or 'greedy' not in (select decoding from ensembles)) qualify fit_rank = 1"
        " and max(n_models) over (partition by is_control, decoding, part) > 1"
        " order by part, decoding",
    )
    lines = [
        [
            row["part"] + f" ({row['decoding']})" * (row["decoding"] != "greedy"),
            ", ".join(row["models"]),
            f"{row['k']} of {row['n_models']}" if row["k"] else row["method"],
            row["n_patients"],
            *(
                with_interval(row, name, f"{name}_")
                for name in ("fabrication_rate", "omission_rate")
            ),
        ]
        for row in _real_first(found)
    ]
    names = ("query", "models", "vote", "patients", "fabrication [95% CI]", "omission [95% CI]")
    title = (
        "The best ensemble on one half of the patients, with its rates per finding on the other:"
    )
    return titled(title, names, lines)


def report_notes(run: StoredRun) -> Iterator[str]:
    for row in run.rows(
        "select model, sum(n_unjudged) as unjudged, sum(n_cut_off) as cut_off, sum(n_silent) as"
        " silent, sum(n_read + n_silent) as n from report_rates"
        " where stratum = 'all' and part != 'targeted' group by model order by model",
    ):
        for name, meaning in (
            ("unjudged", "are unjudged, and in no rate but the rules' own; see 'judgements'"),
            ("cut_off", "reached max_tokens, which can cause an omission"),
            ("silent", "have no word about the film, and are unanswered"),
        ):
            if row[name]:
                who = printable(row["model"])
                yield f"{who}: {row[name]:,} of {row['n']:,} written answers {meaning}"
    for row in run.rows(
        "select model, count(*) as n from readings join responses using (item_id, model, decoding)"
        " where outcome = 'unanswered' and p_true is null and n_words is null"
        " and status in ('ok', 'missing') group by model order by model",
    ):
        yield f"{printable(row['model'])}: {row['n']:,} answers are empty, and in no rate"
    if not run.rows("from judges"):
        yield "there is no judge, so reasoning errors were not looked for"

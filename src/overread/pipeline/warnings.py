"""What a reader of a run's rates must know. The run prints it, and its pages show it."""

from collections.abc import Iterable, Iterator

from overread.benchmarks.runs import benchmarks_in
from overread.core.answers import ASKED_AGAIN, ENTAILMENT, JUDGED
from overread.core.tables import Row
from overread.marts.formats import model_name
from overread.marts.published import PublishedRun
from overread.marts.rows import first_decodings
from overread.marts.skill import skill_in_words, skill_warning
from overread.store.query import StoredRun

_LOW_ANSWER_MASS = 0.5
_SETTLED_BY = {
    ASKED_AGAIN: "asking again gave",
    ENTAILMENT: "the entailment model read",
    JUDGED: "the judge read",
}


def find_warnings(run: PublishedRun, notices: Iterable[str]) -> list[Row]:
    """Make the rows of the table `warnings`."""
    warnings: list[tuple[str | None, str]] = [(None, text) for text in (*notices, *_general(run))]
    for spec in benchmarks_in(run):
        warnings += ((spec.name, text) for text in spec.display.warnings(run))
    if run.has("mitigation"):
        warnings += ((None, text) for text in _of_decoders(run))
    return [{"benchmark": name, "message": text} for name, text in dict.fromkeys(warnings)]


def _general(run: PublishedRun) -> Iterator[str]:
    for model, caveats in run.caveats.items():
        yield from (f"{model}: {caveat}" for caveat in caveats)
    for row in first_decodings(run.mart("pooled_rates", condition="plain", is_control=False)):
        if warning := skill_warning(row):
            skill = skill_in_words(row)
            yield f"{model_name(row)} {warning}: its skill in {row['benchmark']} is {skill}"
    for row in run.reject_counts:
        yield f"{row['source']}: {row['n']:,} {row['kind']}; see the table 'rejects'"
    for row in run.rows(
        "select source, count(*) as n, sum(number)::int as regions from facts"
        " join studies using (study_id) where name = 'merged_regions' group by all order by all"
    ):
        yield (
            f"{row['source']}: in {row['n']:,} studies, {row['regions']:,} regions of a mask touch"
            " another, and are merged with it into one lesion"
        )
    if count := len(run.rows("from duplicate_images")):
        yield f"{count:,} studies repeat another's image; see the table 'duplicate_images'"
    for row in run.rows(
        "select model, sum(n) as n, sum(share) as share,"
        " string_agg(n || ' ' || why, ', ' order by why) as causes from ("
        "select model, if(status = 'ok', if(p_true = 0.5, 'tied', null), status) as why,"
        " count(*) as n, n / sum(n) over (partition by model) as share"
        " from responses where status != 'excluded' group by model, why"
        ") where why is not null group by model order by model",
    ):
        yield (
            f"{row['model']}: {row['n']:,} unanswered items are in no rate ({row['causes']}),"
            f" which is {row['share']:.1%} of its items"
        )
    for row in run.rows(
        "select model, scoring_path, count(*) as n from responses"
        " where list_contains($paths::varchar[], scoring_path) group by all order by all",
        {"paths": list(_SETTLED_BY)},
    ):
        reader = _SETTLED_BY[row["scoring_path"]]
        yield f"{row['model']}: {reader} {row['n']:,} verdicts that count in its rates"
    for row in run.rows(
        "select model, count(distinct item_id) as n from outcomes"
        " where outcome = 'excluded' and (condition = 'plain' or step is null)"
        " group by model order by model",
    ):
        yield f"{row['model']}: {row['n']:,} items are left out by trained_on"
    habits = run.rows(
        "select model, median(answer_mass) as mass,"
        " bool_or(scoring_path in ('shared_prefix', 'plain')) as is_slow"
        " from responses where answer_mass is not null group by model order by model",
    )
    for row in habits:
        if row["mass"] < _LOW_ANSWER_MASS:
            yield (
                f"{row['model']}: yes and no hold only {row['mass']:.0%} of its next-token"
                " probability, so it may have meant to say something else; try scoring = 'text'"
            )
        if row["is_slow"]:
            yield f"{row['model']}: prefix-tree scoring failed its self-check, so a slower path ran"


def _of_decoders(run: StoredRun) -> Iterator[str]:
    for row in run.rows(
        "select model from decoding_costs group by model"
        " having count(distinct decoding) > 1 and not bool_or(decoding = 'greedy') order by model",
    ):
        yield f"{row['model']}: no decoding is compared, for want of 'greedy' in its decodings"
    for row in run.rows(
        "select model, decoding, sum(n_lost) as lost, sum(n_gained) as gained from mitigation"
        " where condition = 'plain' group by all having lost + gained > 0 order by all",
    ):
        yield (
            f"{row['model']}: {row['lost']:,} items are answered only under greedy and"
            f" {row['gained']:,} only under {row['decoding']}, and are in no change"
        )

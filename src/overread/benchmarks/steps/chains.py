"""Build chains, which have one pair at each step about the same lesion or finding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from overread.core.facts import STUDY
from overread.core.hashing import digest
from overread.core.tables import Row
from overread.language.wording.template import ERROR_TYPES

# The anatomy and the synthesis of a study hold for each of its lesions, so they can stand in.
_SHARED_STEPS = (1, 4)


def chains(true_twins: Sequence[Row], seed: int) -> Iterator[Row]:
    """Yield the rows of one study's chains, given its true statements on their first views."""
    pairs: dict[tuple[str, int], list[Row]] = defaultdict(list)
    for row in true_twins:
        pairs[row["topic"], row["step"]].append(row)
    for topic in sorted({topic for topic, _ in pairs} - {STUDY}):
        choices = [
            pairs.get((topic, step))
            or (pairs.get((STUDY, step)) if step in _SHARED_STEPS else None)
            for step in ERROR_TYPES
        ]
        if not all(choices):
            continue
        links = [min(rows or (), key=lambda row: seeded_order(row, seed)) for rows in choices]
        chain_id = digest([row["pair_id"] for row in links])
        for row in links:
            kept = ("study_id", "patient_id", "source", "step", "pair_id")
            yield {"chain_id": chain_id, "topic": topic, **{name: row[name] for name in kept}}


def seeded_order(row: Row, seed: int) -> str:
    """Return a sort key that both twins share, and that no change of false value moves."""
    return digest(seed, row["claim_id"], row["template"])

"""Draw a seeded, stratified sample that is sure to include rare findings."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from overread.core.hashing import draw


@dataclass(frozen=True)
class SamplingUnit:
    stratum: str
    findings: Collection[str]
    # How many of the source's patients it stands for already.
    weight: float = 1.0


def stratified_sample(
    candidates: Mapping[str, SamplingUnit], size: int, finding_share: float, seed: object
) -> dict[str, float]:
    """Return the weight of each chosen candidate. A stratum's total weight does not change.

    Each candidate has one lot, and each stratum and finding takes its lowest lots, so that new
    candidates displace few. A candidate is thus taken if its lot is below the first one left in any
    of its groups, which makes the highest of those its chance of being taken.
    """
    lots = {name: draw(seed, name) for name in candidates}
    strata: dict[str, list[str]] = defaultdict(list)
    findings: dict[str, list[str]] = defaultdict(list)
    for name in sorted(candidates, key=lots.__getitem__):
        strata[candidates[name].stratum].append(name)
        for finding in sorted(candidates[name].findings):
            findings[finding].append(name)

    rarest_first = sorted(findings.values(), key=len)
    quota = math.ceil(round(finding_share * size, 9))
    # One of each stratum comes first, since a stratum with none has nobody to carry its weight.
    assured = [members[0] for members in strata.values()]
    assured += [
        members[turn] for turn in range(quota) for members in rarest_first if turn < len(members)
    ]
    chosen = set(list(dict.fromkeys(assured))[:size])
    _level(chosen, list(strata.values()), min(size, len(candidates)))

    def first_left(members: Sequence[str]) -> float:
        return next((lots[name] for name in members if name not in chosen), 1.0)

    # The lots past a finding's quota owe their place to another group, so they do not count here.
    by_finding = {
        finding: min(first_left(members), lots[members[quota]] if quota < len(members) else 1.0)
        for finding, members in findings.items()
    }
    weights: dict[str, float] = {}
    for members in strata.values():
        cut = first_left(members)
        chances = {
            name: max([cut, *(by_finding[finding] for finding in candidates[name].findings)])
            for name in members
            if name in chosen
        }
        unscaled = {name: candidates[name].weight / chance for name, chance in chances.items()}
        favoured = [name for name, chance in chances.items() if chance > cut]
        weights |= _scaled(
            unscaled, math.fsum(candidates[name].weight for name in members), favoured
        )
    return weights


def _scaled(weights: dict[str, float], total: float, favoured: Collection[str]) -> dict[str, float]:
    """Scale weights to a total, leaving alone those of candidates taken for a rare finding.

    Scaling those too would overstate the finding.
    """
    rest = {name: weight for name, weight in weights.items() if name not in favoured}
    left = total - math.fsum(weights[name] for name in favoured)
    if not rest or left < len(rest):
        rest, left = weights, total
    carried = math.fsum(rest.values())
    return weights | {name: weight * left / carried for name, weight in rest.items()}


def _level(chosen: set[str], strata: Sequence[Sequence[str]], size: int) -> None:
    """Add the lowest lots of whichever stratum has fewest, until the sample is full."""
    counts = Counter(
        stratum for stratum, members in enumerate(strata) for name in members if name in chosen
    )
    waiting = {
        stratum: [name for name in reversed(members) if name not in chosen]
        for stratum, members in enumerate(strata)
    }
    while len(chosen) < size:
        stratum = min((stratum for stratum in waiting if waiting[stratum]), key=counts.__getitem__)
        chosen.add(waiting[stratum].pop())
        counts[stratum] += 1

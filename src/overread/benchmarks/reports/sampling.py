"""A seeded, stratified sample in which rare findings are sure of a place."""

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
    """The weight of each chosen candidate. A stratum's weights add up to what they did before.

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
    assured += [each[turn] for turn in range(quota) for each in rarest_first if turn < len(each)]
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
        own = {name: candidates[name].weight / chance for name, chance in chances.items()}
        favoured = [name for name, chance in chances.items() if chance > cut]
        weights |= _scaled(own, math.fsum(candidates[name].weight for name in members), favoured)
    return weights


def _scaled(weights: dict[str, float], total: float, favoured: Collection[str]) -> dict[str, float]:
    """To scale those taken for a rare finding too would overstate it, so the rest make the sum."""
    rest = {name: weight for name, weight in weights.items() if name not in favoured}
    left = total - math.fsum(weights[name] for name in favoured)
    if not rest or left < len(rest):
        rest, left = weights, total
    carried = math.fsum(rest.values())
    return weights | {name: weight * left / carried for name, weight in rest.items()}


def _level(chosen: set[str], strata: Sequence[Sequence[str]], size: int) -> None:
    """Add the lowest lots of whichever stratum has fewest, until the sample is full."""
    counts = Counter(at for at, members in enumerate(strata) for name in members if name in chosen)
    waiting = {
        at: [name for name in reversed(members) if name not in chosen]
        for at, members in enumerate(strata)
    }
    while len(chosen) < size:
        at = min((at for at in waiting if waiting[at]), key=counts.__getitem__)
        chosen.add(waiting[at].pop())
        counts[at] += 1

"""Make the claims about one lesion that an arrow points at."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from overread.core.facts import Study
from overread.imaging.view import OPAQUE_SHARE, Depth, Kind, View, suv_range
from overread.language.wording import Wording
from overread.modalities.claims import Claim, SkippedClaim, word_for
from overread.modalities.petct.anatomy_claims import BODY_FIELD_MM

# A small lesion in a picture of the whole body is a blur once a model has resized it. A close-up
# holds any lesion of up to this extent, whichever of its voxels it is centred on.
_CLOSE_UP_MM, _MAX_CLOSE_EXTENT_MM = 160.0, 76
_MIN_SHARE_IN_ORGAN = 0.9
# Uptake spills this far past a lesion's edge.
_SPILL_MM = 12
# A lesion gets a word only if it is at or beyond that word's end of the range between them.
_ROUND, _ELONGATED = 1.25, 2.0
_COLD_CORE, _SOLID_CORE = 0.6, 0.8
_LIKE_LIVER, _ABOVE_LIVER = 1.0, 2.5
_MAX_VOLUME_ERROR = 1.5
_NEED_AN_EDGE = ("diameter", "volume", "shape", "suv_mean")
# A neighbour matters within this gap between their boxes, and from this share of its volume.
_MIN_GAP_MM, _MIN_NEIGHBOUR_SHARE = 12, 0.25


def outlined(study: Study, number: int, kind: Kind) -> View:
    """Return the lesion's widest slice with its outline, for a claim that the user defines."""
    scale = None if kind == "ct" else suv_range(study.facts.get("tracer"))
    facts = study.subjects[f"lesion:{number}"]
    is_close = kind != "ct" and facts["extent"] <= _MAX_CLOSE_EXTENT_MM
    return View(
        *(kind, "axial", tuple(facts["widest_slice"]), scale),
        outlined_lesion=number,
        field_mm=_CLOSE_UP_MM if is_close else None,
    )


def lesion_region(facts: dict[str, Any], view: View) -> tuple[float, ...]:
    """Return the rectangle that holds the lesion on an axial close-up."""
    assert view.through_lps_mm and view.field_mm, "a close-up has a centre and a field"
    corners = np.reshape(facts["bounds"], (2, 3)) + np.array([[-_SPILL_MM], [_SPILL_MM]])
    shares = (corners - view.through_lps_mm)[:, :2] / view.field_mm + 0.5
    return tuple(shares.round(3).ravel().tolist())


def organs_of(facts: dict[str, Any], wording: Wording) -> Counter[str | None]:
    """Return the share of a lesion that lies in each organ."""
    shares: Counter[str | None] = Counter()
    for name in (name for name in facts if name.startswith("in:")):
        shares[wording.organ_of(name.removeprefix("in:"))] += facts[name]
    return shares


@dataclass(frozen=True)
class LesionClaims:
    study: Study
    number: int
    wording: Wording
    # What its size and shape are read from.
    kind: Kind

    def __iter__(self) -> Iterator[Claim | SkippedClaim]:
        facts = self.study.subjects[f"lesion:{self.number}"]
        claims = [*self._on_ct(facts), *self._size(facts), self._shape(facts)]
        if self.kind == "pet":
            claims += [*self._uptake(facts), self._cold_centre(facts)]
        is_crowded = self._is_crowded(facts)
        for claim in claims:
            if isinstance(claim, Claim) and is_crowded:
                yield SkippedClaim(claim.template, "crowded")
            elif (
                isinstance(claim, Claim) and claim.template in _NEED_AN_EDGE and "edge" not in facts
            ):
                yield SkippedClaim(claim.template, "not_shown")
            else:
                yield claim

    def _is_crowded(self, facts: dict[str, Any]) -> bool:
        """Tell whether a neighbour could pass for part of the lesion: an arrow shows no edge."""
        bounds = facts["bounds"]
        return any(
            other is not facts
            and other["volume"] >= _MIN_NEIGHBOUR_SHARE * facts["volume"]
            and all(
                max(
                    bounds[axis] - other["bounds"][axis + 3],
                    other["bounds"][axis] - bounds[axis + 3],
                )
                < _MIN_GAP_MM
                for axis in range(3)
            )
            for other in self.study.parts("lesion").values()
        )

    def _pointed(self, kind: Kind, through: str, depth: Depth | None = None) -> View:
        facts = self.study.subjects[f"lesion:{self.number}"]
        fitting = (n * _CLOSE_UP_MM for n in (1, 2) if facts["extent"] <= n * _MAX_CLOSE_EXTENT_MM)
        # Where a lesion lies takes the whole body to see.
        is_close = kind == self.kind and (depth or through != "middle_voxel")
        return View(
            kind,
            "axial",
            tuple(facts[through]),
            None if kind == "ct" else suv_range(self.study.facts.get("tracer")),
            depth=depth,
            field_mm=next(fitting, BODY_FIELD_MM) if is_close else BODY_FIELD_MM,
            pointed_lesion=self.number,
        )

    def _claim(
        self,
        template: str,
        value: str | float | None,
        view: tuple[Any, ...],
        facts: dict[str, Any],
        **details: Any,
    ) -> Claim | SkippedClaim:
        if value is None:
            return SkippedClaim(template, "borderline")
        drawn = self._pointed(*view)
        subject = f"lesion:{self.number}"
        return Claim(template, subject, value, drawn, facts, finding="lesion", **details)

    def _on_ct(self, facts: dict[str, Any]) -> Iterator[Claim | SkippedClaim]:
        if "ct" not in self.study.facts:
            yield from (SkippedClaim(name, "no_ct") for name in ("lesion_organ", "lesion_density"))
            return
        view, density = ("ct", "widest_voxel"), facts.get("density")
        yield self._claim("lesion_density", density, view, {"density": density})
        shares = organs_of(facts, self.wording)
        organs = [name for name, share in shares.items() if name and share >= _MIN_SHARE_IN_ORGAN]
        if len(organs) == 1:
            view = ("ct", "middle_voxel")
            yield self._claim("lesion_organ", organs[0], view, {"organ": organs[0]})
        else:
            yield SkippedClaim(
                "lesion_organ", "borderline" if shares.keys() - {None} else "no_organ"
            )

    def _uptake(self, facts: dict[str, Any]) -> Iterator[Claim | SkippedClaim]:
        scale, view = suv_range(self.study.facts.get("tracer")), ("pet", "hottest_voxel")
        suv, mean = round(facts["suv_max"], 3), round(facts["slice_suv_mean"], 3)
        faint = ("fused",) if suv < OPAQUE_SHARE * scale else ()
        yield self._claim("suv_max", suv, view, {"suv_max": suv}, ceiling=scale, not_on=faint)
        if suv > scale:
            yield SkippedClaim("suv_mean", "off_scale")
        else:
            yield self._claim("suv_mean", mean, view, {"slice_suv_mean": mean}, ceiling=scale)
        if liver := round(self.study.subjects.get("organ:liver", {}).get("suv_mean", 0), 3):
            value = word_for(suv / liver, (_LIKE_LIVER, "not_above"), (_ABOVE_LIVER, "above"))
            # The multi-view's projection shows the liver, wherever the lesion lies.
            known = {"suv_max": suv, "liver_suv_mean": liver}
            yield self._claim("against_liver", value, (*view, "multi"), known)
        else:
            yield SkippedClaim("against_liver", "no_organ")

    def _size(self, facts: dict[str, Any]) -> Iterator[Claim | SkippedClaim]:
        mm, ml = round(facts["diameter"], 2), round(facts["volume"], 3)
        diagonal = self.study.facts["pixel_diagonal"]
        if mm < 2 * diagonal:
            yield from (SkippedClaim(name, "too_small") for name in ("diameter", "volume"))
            return
        # What is seen ends at voxel edges, up to a diagonal wider than between voxel centres.
        view, widest = (self.kind, "widest_voxel"), (mm + diagonal) / 10
        yield self._claim("diameter", mm / 10, view, {"diameter_mm": mm}, up_to=widest)
        if 1 / _MAX_VOLUME_ERROR <= facts["apparent_volume"] / ml <= _MAX_VOLUME_ERROR:
            yield self._claim("volume", ml, (self.kind, "middle_voxel", "multi"), {"volume_ml": ml})
        else:
            yield SkippedClaim("volume", "not_shown")

    def _shape(self, facts: dict[str, Any]) -> Claim | SkippedClaim:
        if "elongation" not in facts:
            return SkippedClaim("shape", "too_small")
        ratio = round(facts["elongation"], 2)
        shape = word_for(ratio, (_ROUND, "round"), (_ELONGATED, "elongated"))
        return self._claim("shape", shape, (self.kind, "widest_voxel"), {"elongation": ratio})

    def _cold_centre(self, facts: dict[str, Any]) -> Claim | SkippedClaim:
        if "core_mean" not in facts:
            return SkippedClaim("cold_centre", "too_small")
        if facts["suv_max"] > suv_range(self.study.facts.get("tracer")):
            return SkippedClaim("cold_centre", "off_scale")
        core = {name: round(facts[name], 2) for name in ("core_mean", "core_lowest")}
        is_cold, is_solid = core["core_mean"] <= _COLD_CORE, core["core_lowest"] >= _SOLID_CORE
        value = "present" if is_cold else "absent" if is_solid else None
        return self._claim("cold_centre", value, ("pet", "widest_voxel"), core)

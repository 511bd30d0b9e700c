"""What can be claimed of one outlined lesion."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from overread.core.facts import Study
from overread.imaging.view import OPAQUE_SHARE, Depth, Kind, View, suv_range
from overread.language.wording import Wording
from overread.modalities.claims import Claim, SkippedClaim

# A small lesion in a picture of the whole body is a blur once a model has resized it. A close-up
# holds any lesion of up to this extent, whichever of its voxels it is centred on.
_CLOSE_UP_MM, _MAX_CLOSE_EXTENT_MM = 160.0, 76
_MIN_SHARE_IN_ORGAN = 0.9
# A lesion gets a word only if it is at or beyond that word's end of the range between them.
_ROUND, _ELONGATED = 1.25, 2.0
_COLD_CORE, _SOLID_CORE = 0.6, 0.8
_LIKE_LIVER, _ABOVE_LIVER = 1.0, 2.5
_MAX_VOLUME_ERROR = 1.5


def word(measured: float, low: tuple[float, str], high: tuple[float, str]) -> str | None:
    return low[1] if measured <= low[0] else high[1] if measured >= high[0] else None


def outlined(
    study: Study, number: int, kind: Kind, through: str, depth: Depth | None = None
) -> View:
    scale = None if kind == "ct" else suv_range(study.facts.get("tracer"))
    facts = study.subjects[f"lesion:{number}"]
    # CT is asked where a lesion lies, which takes the whole body.
    is_close = kind != "ct" and facts["extent"] <= _MAX_CLOSE_EXTENT_MM
    return View(
        kind,
        "axial",
        tuple(facts[through]),
        scale,
        outlined_lesion=number,
        depth=depth,
        field_mm=_CLOSE_UP_MM if is_close else None,
    )


@dataclass(frozen=True)
class LesionClaims:
    study: Study
    number: int
    wording: Wording

    def __iter__(self) -> Iterator[Claim | SkippedClaim]:
        facts = self.study.subjects[f"lesion:{self.number}"]
        yield from self._on_ct(facts)
        yield from self._uptake(facts)
        yield from self._size(facts)
        yield from self._pattern(facts)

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
        drawn = outlined(self.study, self.number, *view)
        subject = f"lesion:{self.number}"
        return Claim(template, subject, value, drawn, facts, finding="lesion", **details)

    def _on_ct(self, facts: dict[str, Any]) -> Iterator[Claim | SkippedClaim]:
        if "ct" not in self.study.facts:
            yield from (SkippedClaim(name, "no_ct") for name in ("lesion_organ", "lesion_density"))
            return
        view, density = ("ct", "widest_slice"), facts.get("density")
        yield self._claim("lesion_density", density, view, {"density": density})
        shares: Counter[str | None] = Counter()
        for name in (name for name in facts if name.startswith("in:")):
            shares[self.wording.organ_of(name.removeprefix("in:"))] += facts[name]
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
            value = word(suv / liver, (_LIKE_LIVER, "not_above"), (_ABOVE_LIVER, "above"))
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
        # The outline follows voxel edges, up to a diagonal wider than the diameter between centres.
        view, widest = ("pet", "widest_slice"), (mm + diagonal) / 10
        yield self._claim("diameter", mm / 10, view, {"diameter_mm": mm}, up_to=widest)
        if 1 / _MAX_VOLUME_ERROR <= facts["apparent_volume"] / ml <= _MAX_VOLUME_ERROR:
            yield self._claim("volume", ml, ("pet", "middle_voxel", "multi"), {"volume_ml": ml})
        else:
            yield SkippedClaim("volume", "not_shown")

    def _pattern(self, facts: dict[str, Any]) -> Iterator[Claim | SkippedClaim]:
        view = ("pet", "widest_slice")
        if "elongation" in facts:
            ratio = round(facts["elongation"], 2)
            shape = word(ratio, (_ROUND, "round"), (_ELONGATED, "elongated"))
            yield self._claim("shape", shape, view, {"elongation": ratio})
        else:
            yield SkippedClaim("shape", "too_small")
        if "core_mean" not in facts:
            yield SkippedClaim("cold_centre", "too_small")
        elif facts["suv_max"] > suv_range(self.study.facts.get("tracer")):
            yield SkippedClaim("cold_centre", "off_scale")
        else:
            core = {name: round(facts[name], 2) for name in ("core_mean", "core_lowest")}
            is_cold, is_solid = core["core_mean"] <= _COLD_CORE, core["core_lowest"] >= _SOLID_CORE
            value = "present" if is_cold else "absent" if is_solid else None
            yield self._claim("cold_centre", value, view, core)

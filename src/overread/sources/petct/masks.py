"""Choose lesion labels and read organ masks, for both PET/CT and CT sources."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from overread.core.errors import BadInputError
from overread.core.facts import STUDY, Fact
from overread.imaging.masks import lesion_names, read_organs
from overread.imaging.petct import PetCt
from overread.imaging.volume import Segment, Volume


def is_lesion_label(name: str, patterns: Sequence[str] | None) -> bool:
    """Tell whether a NIfTI mask's label is a lesion. All are, unless the config names some."""
    # Names cannot choose among unnamed labels, and must not leave a patient lesion-free.
    if not patterns or (name.isdigit() and not any(map(str.isdigit, patterns))):
        return True
    return bool(lesion_names([name], patterns))


def checked_organs(paths: Sequence[Path], grid: Volume) -> Iterator[Segment]:
    """Yield the organs whose masks are not empty."""
    placed: set[str] = set()
    for segment in read_organs(paths, grid):
        if segment.name.isdigit():
            raise BadInputError(
                paths[0], "its labels have no names; give TotalSegmentator's own output"
            )
        if segment.name in placed:
            raise BadInputError(paths[0].parent, f"has two masks of {segment.name}; keep one")
        if len(segment.indices):
            placed.add(segment.name)
            yield segment
    if paths and not placed:
        raise BadInputError(
            paths[0], "the organ masks are empty or miss the image; make them again"
        )


def merge_facts(scan: PetCt) -> list[Fact]:
    count = float(scan.merged_regions)
    return [Fact(STUDY, "merged_regions", count, "mask")] if count else []

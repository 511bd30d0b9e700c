"""Read the `ct-nifti` kind: TotalSegmentator's layout, the Decathlon's, or a user's patterns."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from pydantic import StrictBool, model_validator

from overread.core.errors import BadInputError
from overread.core.facts import Fact
from overread.imaging.lesions import measure_lesions
from overread.imaging.masks import read_segments
from overread.imaging.petct import PetCt, checked_ct, checked_voxels, ct_alone, merged_regions
from overread.imaging.volume_files import is_volume, read_volume, stem
from overread.sources import Entry, Listing, Reject, Source
from overread.sources.ct.facts import ct_facts
from overread.sources.memo import Memo
from overread.sources.petct import layouts
from overread.sources.petct.anatomy_facts import organ_facts
from overread.sources.petct.masks import checked_organs, is_lesion_label, merge_facts
from overread.sources.petct.nifti import Pattern
from overread.sources.walk import walk


class CtNifti(Source):
    modality: ClassVar[str] = "ct"
    layout: ClassVar[str] = "a folder for each study, with a CT and masks as .nii or .nii.gz"
    hints: ClassVar[tuple[str, ...]] = (
        "exhaustive_masks = true  # only if every lesion is drawn; it unlocks steps 2 and 4",
    )

    ct: Pattern | None = None
    """The pattern of the CT's path, with `{patient}` and `{study}`."""
    mask: Pattern | None = None
    """The pattern of a lesion mask's path."""
    organs: Pattern | None = None
    """The pattern of an organ mask's path."""
    exhaustive_masks: StrictBool = False
    """Whether every lesion is drawn, as steps 2 and 4 need."""
    lesion_rois: tuple[str, ...] | None = None
    """The names or label numbers of the regions that are lesions. `*` is a wildcard."""

    @model_validator(mode="after")
    def _patterns_start_from_the_ct(self) -> Self:
        if not self.ct and (self.mask or self.organs):
            raise ValueError("the patterns 'mask' and 'organs' need the pattern 'ct'; add it")
        return self

    @classmethod
    def recognises(cls, folder: Path, files: list[Path]) -> bool:
        try:
            return "pet" not in layouts.assign_roles(folder, list(filter(is_volume, files)), "ct")
        except BadInputError:
            return False

    def list_studies(self, memo: Memo) -> Listing:
        listing = Listing()
        if self.ct:
            named = {role: getattr(self, role) for role in ("ct", "mask", "organs")}
            patterns = {role: pattern for role, pattern in named.items() if pattern}
            listing.entries = list(layouts.patterned_studies(self.path, patterns, listing.rejects))
        else:
            listing.entries = list(self._recognised(listing.rejects))
        listing.reject_shared_files()
        lacking = sum("mask" not in entry.files for entry in listing.entries)
        listing.count(lacking, "studies have no lesion mask, and give no lesion statement")
        return layouts.with_data_files(listing)

    def _recognised(self, rejects: list[Reject]) -> Iterator[Entry]:
        for folder, files in walk(self.path, rejects):
            volumes = list(filter(is_volume, files))
            if not volumes or folder.name.startswith("labelsT") or layouts.is_organ_folder(volumes):
                continue
            if folder.name in ("imagesTr", "imagesTs"):
                yield from _decathlon(folder, volumes)
                continue
            parts = folder.relative_to(self.path).parts or (folder.name,)
            try:
                by_role = layouts.study_files(folder, volumes, "ct")
            except BadInputError as error:
                rejects.append(Reject.of(error))
                continue
            by_role.pop("pet", None)
            yield Entry("/".join(parts), "/".join(parts[:-1] or parts), by_role)

    def open_scan(self, entry: Entry) -> PetCt:
        (path,) = entry.paths("ct")
        ct = read_volume(path)
        scan = ct_alone(checked_ct(ct, path, ct))
        for mask in entry.paths("mask"):
            wanted = read_segments(mask, ct, lambda name: is_lesion_label(name, self.lesion_rois))
            segments = list(wanted)
            # In the Decathlon's masks, label 1 is often the organ.
            if not self.lesion_rois and sum(segment.name.isdigit() for segment in segments) > 1:
                raise BadInputError(
                    mask, 'has several labels; name the lesions\' own, as in lesion_rois = ["2"]'
                )
            voxels = np.asarray(checked_voxels(segments, mask))
            lesions = measure_lesions(scan.pet, voxels)
            merged = merged_regions(segments, lesions, scan.pet)
            scan = replace(scan, lesions=lesions, has_mask=True, merged_regions=merged)
        return scan

    def read_facts(self, entry: Entry, scan: PetCt) -> list[Fact]:
        organs = checked_organs(entry.paths("organs"), scan.pet)
        return [
            *merge_facts(scan),
            *ct_facts(scan, exhaustive_masks=self.exhaustive_masks),
            *(fact for segment in organs for fact in organ_facts(scan, segment)),
        ]


def _decathlon(folder: Path, volumes: list[Path]) -> Iterator[Entry]:
    """List a folder of images with its folder of labels. nnU-Net ends an image's name in _0000."""
    labels = layouts.labels_beside(folder)
    for path in volumes:
        case = stem(path).removesuffix("_0000")
        yield Entry(
            case, case, {"ct": [str(path)]} | ({"mask": [labels[case]]} if case in labels else {})
        )

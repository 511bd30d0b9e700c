"""The source kind `ct-folder`: a folder for each patient, with a CT and the mask of one lesion."""

from typing import ClassVar

import numpy as np

from overread.core.errors import BadInputError
from overread.core.facts import STUDY, Fact
from overread.imaging.nifti import read_nifti
from overread.imaging.volume import Volume, as_point
from overread.sources import Entry, Listing, Source

_FILES = {"ct": "CT.nii.gz", "mask": "SEG.nii.gz"}
_BODY_HU = -500


class CtFolder(Source):
    modality: ClassVar[str] = "plain-ct"
    layout: ClassVar[str] = "a folder for each patient, with CT.nii.gz and SEG.nii.gz"

    def list_studies(self, memo: object) -> Listing:
        folders = (path.parent for path in sorted(self.path.glob(f"*/{_FILES['ct']}")))
        return Listing(
            [
                Entry(
                    folder.name,
                    folder.name,
                    {role: [str(folder / name)] for role, name in _FILES.items()},
                )
                for folder in folders
            ]
        )

    def open_scan(self, entry: Entry) -> Volume:
        return read_nifti(entry.paths("ct")[0])

    def read_facts(self, entry: Entry, scan: Volume) -> list[Fact]:
        mask = read_nifti(path := entry.paths("mask")[0])
        if not mask.voxels.any():
            raise BadInputError(path, "is empty; draw the lesion, or remove this patient")
        centre = mask.to_patient(np.argwhere(mask.voxels).mean(0))
        midline = scan.to_patient(np.argwhere(scan.voxels > _BODY_HU).mean(0))[0]
        return [
            Fact(STUDY, "lesion_centre", as_point(centre), "mask", "mm"),
            Fact(STUDY, "left_of_midline", round(float(centre[0] - midline), 1), "mask", "mm"),
        ]

"""PET/CT as NIfTI, one folder a study. autoPET's FDG release is such a tree."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import field_validator

from overread.errors import BadInputError
from overread.facts import STUDY, Fact
from overread.imaging.nifti import is_nifti, read_nifti
from overread.imaging.petct import PetCt, assemble
from overread.sources import Entry, Listing, Reject, Source
from overread.sources.petct_facts import petct_facts
from overread.sources.walk import walk

_MASK_WORDS = {"mask", "seg", "segmentation", "label", "labels", "gtv", "gtvt", "lesion", "lesions"}
_AUTOPET_PATIENT = re.compile(r"PETCT_[0-9a-f]{10}")


class PetCtNifti(Source):
    modality: ClassVar[str] = "petct"
    layout: ClassVar[str] = "a folder for each study, with PET, CT and mask as .nii or .nii.gz"

    tracer: Literal["fdg", "psma"] | None = None
    units: Literal["suv"] | None = None
    exhaustive_masks: bool | None = None

    @field_validator("tracer", "units", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    def list_studies(self) -> Listing:
        listing = Listing()
        for folder, files in walk(self.path, listing.rejects):
            if not any(map(is_nifti, files)):
                continue
            try:
                roles = assign_roles(folder, files)
                if "ct" not in roles:
                    raise BadInputError(folder, "has no CT; add it as CT.nii.gz")
            except BadInputError as error:
                listing.rejects.append(Reject.of(error))
                continue
            parts = folder.relative_to(self.path).parts or (folder.name,)
            # autoPET's patient folder is known by its name, at whatever depth the path starts.
            autopet = next(filter(_AUTOPET_PATIENT.fullmatch, folder.parts), None)
            listing.entries.append(
                Entry(
                    study="/".join(parts),
                    patient=autopet or "/".join(parts[:-1] or parts),
                    files={role: str(path) for role, path in roles.items()},
                    details={"autopet": autopet is not None},
                )
            )
        listing.notices = self._notices(listing.entries)
        return listing

    def open_scan(self, files: Mapping[str, str]) -> PetCt:
        pet = Path(files["pet"])
        mask = Path(files["mask"]) if "mask" in files else None
        return assemble(read_nifti(pet), pet, Path(files["ct"]), mask)

    def read_facts(self, entry: Entry) -> list[Fact]:
        autopet = entry.details["autopet"]
        exhaustive = autopet if self.exhaustive_masks is None else self.exhaustive_masks
        facts = petct_facts(self.open_scan(entry.files), exhaustive_masks=exhaustive)
        facts.append(Fact(STUDY, "pet_units", "suv", self._units_provenance(entry)))
        if self.tracer or autopet:
            facts.append(
                Fact(STUDY, "tracer", self.tracer or "fdg", "config" if self.tracer else "header")
            )
        return facts

    def _units_provenance(self, entry: Entry) -> str:
        if self.units:
            return "config"
        return "header" if "suv" in _words(Path(entry.files["pet"])) else "pixels"

    def _notices(self, entries: list[Entry]) -> list[str]:
        notices = []
        if any(self._units_provenance(entry) == "pixels" for entry in entries):
            notices.append(
                'the PET is taken for SUV because its values fit; confirm with units = "suv"'
            )
        if unmasked := sum("mask" not in entry.files for entry in entries):
            notices.append(
                f"{unmasked} studies have no file named mask or SEG, and give no lesion statement"
            )
        patients = {entry.patient for entry in entries}
        if len(patients) < len(entries) and not all(entry.details["autopet"] for entry in entries):
            notices.append(
                f"{len(entries)} studies count as {len(patients)} patients, since a study's parent"
                " folder is its patient; if that is wrong, set 'path' to that parent"
            )
        return notices


def assign_roles(folder: Path, files: list[Path]) -> dict[str, Path]:
    """Which file is the PET, the CT and the mask, by the words in their names."""
    # For each role, the candidates by rank: SUV before PET, a mask drawn on PET before one on CT,
    # and the original CT before the resampled one.
    ranked: dict[str, list[tuple[int, Path]]] = {"pet": [], "ct": [], "mask": []}
    for path in filter(is_nifti, files):
        words = _words(path) - _words(folder) if _words(folder) < _words(path) else _words(path)
        if words & _MASK_WORDS:
            ranked["mask"].append((int("ct" in words), path))
        elif words & {"suv", "suvbw"}:
            ranked["pet"].append((0, path))
        elif words & {"pet", "pt"} and "ct" not in words:
            ranked["pet"].append((1, path))
        elif words & {"ct", "ctres"}:
            ranked["ct"].append((int("ctres" in words), path))
    roles = {}
    for role, candidates in ranked.items():
        best = [path for rank, path in candidates if rank == min(candidates)[0]]
        if len(best) > 1:
            raise BadInputError(
                folder,
                f"both {best[0].name} and {best[1].name} could be the {role}; keep one study to a"
                " folder, with one file of each kind",
            )
        if best:
            roles[role] = best[0]
    if "pet" not in roles:
        raise BadInputError(folder, "has no PET; name it SUV.nii.gz or PET.nii.gz")
    return roles


def _words(path: Path) -> set[str]:
    return set(re.findall("[a-z]+", path.name.lower()))

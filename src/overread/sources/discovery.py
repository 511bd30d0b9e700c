"""Recognise the layouts under a folder."""

import os
from pathlib import Path

from overread.core.registry import SOURCES
from overread.sources.walk import walk

# A folder of these kinds is one study or series, and the source is the tree that holds many.
_TREES = ("petct-nifti", "petct-dicom", "ct-nifti")


# A folder can fit two layouts, as NIH's does `cxr-table`. The first that fits is taken.
_TRIED_FIRST = (
    "mimic-cxr",
    "nih-cxr14",
    "openi",
    "chexpert",
    "vindr-cxr",
    "cxr-table",
    "petct-nifti",
    "petct-dicom",
    "vqa-rad",
    "slake",
    "mimic-cxr-vqa",
)


def discover(root: Path) -> dict[Path, str]:
    """Return each source's folder, with its kind."""
    kinds = {
        name: SOURCES.load(name)
        for name in (*_TRIED_FIRST, *SOURCES.names(built_in=True), *SOURCES.names())
    }
    leaves: dict[Path, str] = {}
    for folder, files in walk(root, [], is_done=leaves.__contains__):
        if kind := next(
            (name for name, source in kinds.items() if source.recognises(folder, files)), None
        ):
            leaves[folder] = kind
    sources: dict[Path, str] = {}
    for folder, kind in leaves.items():
        sources[_tree_of(root, folder, leaves) if kind in _TREES else folder] = kind
    return sources


def _tree_of(root: Path, leaf: Path, leaves: dict[Path, str]) -> Path:
    """Return the highest folder above a study that holds only its kind."""
    kind, top = leaves[leaf], leaf
    if (leaf / "imagesTr").is_dir():
        return leaf
    unlike = [other for other in leaves if leaves[other] != kind or (other / "imagesTr").is_dir()]
    while top != root and not any(other.is_relative_to(top.parent) for other in unlike):
        top = top.parent
    if kind == "petct-dicom":
        return top
    # A NIfTI study's parent folder is its patient, so no needless level may lie above it.
    return Path(os.path.commonpath([other for other in leaves if other.is_relative_to(top)]))

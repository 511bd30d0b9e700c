"""Finding a source, back end or benchmark by name, without importing the others."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from overread.errors import UsageError, suggest


@dataclass(frozen=True)
class Registry:
    """Built-in names, and those that other packages add to the entry point group."""

    noun: str
    group: str
    built_in: Mapping[str, str]

    def targets(self) -> dict[str, str]:
        added = {point.name: point.value for point in entry_points(group=self.group)}
        return {**self.built_in, **added, **self.built_in}

    def load(self, name: str) -> Any:
        # Searching the installed packages is slow, and a built-in name wins anyway.
        targets = self.built_in if name in self.built_in else self.targets()
        if name not in targets:
            raise UsageError(f"unknown {self.noun} '{name}'; {suggest(name, targets)}")
        return EntryPoint(name, targets[name], self.group).load()


SOURCES = Registry(
    "source kind",
    "overread.sources",
    {
        "mimic-cxr": "overread.sources.mimic.source:MimicCxr",
        "nih-cxr14": "overread.sources.nih_cxr14:NihCxr14",
        "openi": "overread.sources.openi:OpenI",
        "cxr-table": "overread.sources.cxr_table:CxrTable",
        "petct-nifti": "overread.sources.petct.nifti:PetCtNifti",
        "petct-dicom": "overread.sources.petct.dicom:PetCtDicom",
        "vqa-rad": "overread.sources.vqa.vqa_rad:VqaRad",
        "slake": "overread.sources.vqa.slake:Slake",
        "mimic-cxr-vqa": "overread.sources.vqa.mimic:MimicCxrVqa",
        "clinhallu": "overread.sources.vqa.clinhallu:ClinHallu",
    },
)
MODELS = Registry(
    "model kind",
    "overread.models",
    {
        "control": "overread.models.control:Control",
        "transformers": "overread.models.huggingface:HuggingFace",
        "openai": "overread.models.endpoint:Endpoint",
        "contrastive": "overread.models.contrastive:Contrastive",
        "recorded": "overread.models.recorded:Recorded",
    },
)
BENCHMARKS = Registry(
    "benchmark",
    "overread.benchmarks",
    {
        "steps": "overread.benchmarks.steps",
        "reports": "overread.benchmarks.reports.queries",
        "vqa": "overread.benchmarks.vqa.questions",
        "traces": "overread.benchmarks.traces.items",
    },
)

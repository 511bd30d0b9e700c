"""The modality `cxr`: a flat picture, of which the chest's findings can be claimed."""

from dataclasses import replace

from overread.modalities.cxr.claims import claims
from overread.modalities.cxr.findings import known_findings
from overread.modalities.picture.modality import PICTURE

CXR = replace(
    PICTURE,
    claims=lambda study, wording, seed, _: claims(study, wording, seed),
    claim_subjects=("film", "finding"),
    known_findings=known_findings,
)

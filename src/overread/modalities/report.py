"""The modality `report`: a study that is known by its reports alone, and has no picture."""

from typing import NoReturn

from overread.core.errors import UsageError
from overread.core.hashing import digest
from overread.modalities import Modality


def _no_picture(*_: object) -> NoReturn:
    raise UsageError("a table of reports has no pictures; ask it no benchmark that needs one")


REPORT = Modality(
    hashes=lambda study_id: (digest(study_id),) * 2,
    render=_no_picture,
    key_view=_no_picture,
    studies_per_shard=50_000,
)

"""A model whose reports a source already holds, as drafts. No config names it."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NoReturn

from overread.core.errors import UsageError
from overread.core.questions import Identity
from overread.models.backend import Backend

if TYPE_CHECKING:
    from overread.store import Store


class Drafts(Backend):
    is_recorded: ClassVar[bool] = True

    kind: str = "recorded"
    drafts_hash: str

    def identify(self, name: str, seed: int, folder: Path, store: "Store") -> Identity:
        return {"kind": self.kind, "answers": self.drafts_hash}

    def load(self, identity: Identity, folder: Path) -> NoReturn:
        raise UsageError("a model that is known only by its drafts cannot be asked anything")

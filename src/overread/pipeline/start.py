"""What a run was asked to do: the first thing that it writes, and all that `plan` needs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from overread.core.errors import UsageError
from overread.pipeline.config import Config, parse_config
from overread.pipeline.failures import record_night
from overread.store import Store


@dataclass(frozen=True)
class RunRequest:
    config_path: str
    config_text: str
    frozen: str | None = None
    # The one model of an evaluation, which is kept beside the published run and not in its place.
    only_model: str | None = None
    # Who asked, so that a task which is tried again can tell its own request from another's.
    asked_by: str = ""
    # What `--model` and `--limit` narrow it to.
    models: Sequence[str] = ()
    limit: int | None = None
    # For a fine-tune: the adapter's `name`, whether to `replace` it, and its `settings`.
    training: dict[str, Any] = field(default_factory=dict)
    # Whether a narrowed run may take a whole one's place, and whether its sources may have shrunk.
    publish: bool = False
    accept_size: bool = False

    @cached_property
    def whole_config(self) -> Config:
        """Parse the config as it is written, before flags or a fine-tune narrow it."""
        return parse_config(self.config_text, Path(self.config_path))

    @property
    def config(self) -> Config:
        if self.training:
            return self.whole_config.for_training(self.training["settings"])
        return self.whole_config.narrowed(self.models, self.limit)

    @property
    def narrowed(self) -> str | None:
        flags = [f"--model {name}" for name in self.models]
        return " ".join([*flags, *([f"--limit {self.limit}"] if self.limit else [])]) or None

    def save(self, store: Store, run_id: str, *, is_dry_run: bool = False) -> None:
        earlier = store.find_json(request_key(run_id))
        if earlier is None:
            store.put_json(request_key(run_id), asdict(self))
            if not (is_dry_run or self.narrowed or self.only_model or self.training):
                record_night(store, run_id)
        elif not self.asked_by or earlier["asked_by"] != self.asked_by:
            raise UsageError(f"the store already has a run '{run_id}'; trigger a new run")

    @classmethod
    def load(cls, store: Store, run_id: str) -> "RunRequest":
        return cls(**store.get_json(request_key(run_id)))


def request_key(run_id: str) -> str:
    return f"runs/{run_id}/request.json"

"""overread up"""

from contextlib import suppress
from functools import partial
from pathlib import Path

from overread.core.errors import OverreadError
from overread.launcher.servers import serve
from overread.pipeline.config import load_config
from overread.pipeline.version_names import note_versions
from overread.store import open_store


def up(config: Path, port: int) -> None:
    project = load_config(config)
    with suppress(OverreadError, OSError):  # the first night says what is wrong with a store
        note_versions(config, open_store(project.settings.store))
    serve(project, port, announce=partial(print, flush=True))

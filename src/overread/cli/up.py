"""overread up"""

from functools import partial
from pathlib import Path

from overread.launcher.servers import serve
from overread.pipeline.config import load_config


def up(config: Path, port: int) -> None:
    serve(load_config(config), port, announce=partial(print, flush=True))

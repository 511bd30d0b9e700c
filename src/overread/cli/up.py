"""overread up"""

from functools import partial
from pathlib import Path

from overread.config import load_config
from overread.launcher.servers import serve


def up(config: Path, port: int) -> None:
    serve(load_config(config), port, announce=partial(print, flush=True))

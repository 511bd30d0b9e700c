"""overread init"""

from pathlib import Path

from overread.launcher.init import write_config


def init(config: Path, paths: list[Path]) -> None:
    print(*write_config(config, paths), sep="\n")
    print(f"Wrote {config}. Put your model in it, then do 'overread run'.")

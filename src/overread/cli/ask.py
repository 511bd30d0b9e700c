"""overread ask"""

import json
import sys
from pathlib import Path

from overread.core.errors import UsageError, as_usage_error
from overread.core.text import printable
from overread.pipeline.ask import ask as ask_model

_DEFAULT_CONFIG = Path("overread.toml")


def ask(
    config: Path,
    image: Path,
    question: str,
    decoding: str = "greedy",
    model: str | None = None,
    png: Path | None = None,
    mask: Path | None = None,
    max_tokens: int = 32,
    as_json: bool = False,
) -> None:
    if png and (png.is_dir() or not png.parent.is_dir()):
        raise UsageError(f"{png}: cannot be written; name a file in a folder that exists")
    project = config if config != _DEFAULT_CONFIG or config.exists() else None
    with as_usage_error():
        reply = ask_model(
            image, question, decoding, model=model, config=project, mask=mask, max_tokens=max_tokens
        )
    if not png and reply.region is not None:
        png = _unused(Path(f"{Path(image).stem}-region.png"))
    if png:
        reply.picture.save(png, "PNG")
        print(printable(f"Wrote {png}."), file=sys.stderr)
    if reply.is_cut_off:
        print(f"The answer was cut off at --max-tokens {max_tokens}.", file=sys.stderr)
    result = {
        "answer": reply.text,
        "decoding": decoding,
        "region_area_share": None if reply.region is None else float(reply.region.mean()),
        "picture": png and str(png),
        "seconds": reply.seconds,
        "n_passes": reply.n_passes,
    }
    print(json.dumps(result) if as_json else "\n".join(map(printable, reply.text.split("\n"))))


def _unused(path: Path) -> Path:
    """Find a free name, since a file that the user did not name must replace nothing."""
    number, free = 1, path
    while free.exists():
        free = path.with_stem(f"{path.stem}-{(number := number + 1)}")
    return free

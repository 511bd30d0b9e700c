"""overread card"""

from pathlib import Path

from overread.benchmarks.runs import open_project
from overread.core.errors import UsageError
from overread.reporting.card import card_html
from overread.store.blobs import atomic_write

_TITLE = b"<title>Safety card: "


def card(config: Path, model: str, out: Path | None, decoding: str | None, run: str) -> None:
    html = card_html(opened := open_project(config, run), model, decoding)
    out = out or Path(f"{model}-card.html")
    if out.is_dir() or (
        out.exists() and out.stat().st_size and _TITLE not in out.read_bytes()[:500]
    ):
        raise UsageError(f"{out} is no earlier card, and is left as it is; name another file")
    with atomic_write(out) as file:
        file.write(html.lstrip().encode())
    print(f"Wrote the card of {model} in run {opened.manifest.run_id} to {out}")

"""Make the Data Docs readable offline. As written, they load from five other hosts."""

import re
import shutil
from collections.abc import Sequence
from html import escape
from pathlib import Path

from overread.core.tables import Row

_REMOTE = re.compile(r"(?s)<(script|style|footer)\b.*?</\1>|<(?:link|img)\b[^>]*>")
_STYLE = f"<style>{Path(__file__).with_suffix('.css').read_text('utf-8')}</style>"
_INDEX = """<!doctype html><html lang="en">
<head><meta charset="utf-8"><title>Data Docs</title>{style}</head>
<body><h1>Data Docs</h1><p>The gate of run {run_id}, checked by Great Expectations.</p>
<table><tr><th>Table</th><th>Expectations that held</th><th>Failed</th></tr>{rows}</table>
</body></html>"""


def make_self_contained(folder: Path, run_id: str, checks: Sequence[Row]) -> None:
    shutil.rmtree(folder / "static", ignore_errors=True)
    for page in folder.rglob("*.html"):
        text = _REMOTE.sub("", page.read_text("utf-8"))
        page.write_text(text.replace("</head>", f"{_STYLE}</head>"), "utf-8")
    # Their own index is drawn by a script.
    rows = []
    for page in sorted(folder.glob("validations/**/*.html")):
        name = (path := page.relative_to(folder)).parts[1]
        table_checks = [check for check in checks if check["subject"].split(".")[0] == name]
        failed = [
            f"{check['expectation']} on {check['subject']}"
            for check in table_checks
            if not check["success"]
        ]
        rows.append(
            f'<tr><td><a href="{escape(path.as_posix())}">{escape(name)}</a></td>'
            f'<td><i class="text-{"danger" if failed else "success"}"></i>'
            f" {len(table_checks) - len(failed)} of {len(table_checks)}</td>"
            f"<td>{escape(', '.join(failed))}</td></tr>"
        )
    index = _INDEX.format(style=_STYLE, run_id=escape(run_id), rows="".join(rows))
    (folder / "index.html").write_text(index, "utf-8")

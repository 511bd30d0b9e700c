"""overread audit, and overread screen"""

import json
import shlex
import sys
from pathlib import Path
from typing import Any

from overread.benchmarks.reports.audit import audit_tables, saved_config
from overread.benchmarks.reports.report_table import ColumnNames, read_reports
from overread.benchmarks.reports.safety import load_safety_layer, screen_file
from overread.benchmarks.reports.spec import SPEC
from overread.core.errors import as_usage_error
from overread.language.relations import all_findings
from overread.language.wording import load_wording
from overread.reporting.render.text import wrapped
from overread.reporting.summary import benchmark_summary


def audit(
    file: Path,
    references: Path | None,
    out: Path,
    config: Path | None,
    blank: str | None,
    **columns: Any,
) -> None:
    from overread.launcher.audit import audit_config, publish_audit  # `screen` needs no DuckDB

    project = audit_config(config, out, SPEC.name, {"blank": blank} if blank else {})
    with as_usage_error():
        wording = project.read_wording()
        own = (n for each in project.sources.values() for n in getattr(each, "own_findings", ()))
        findings = dict.fromkeys((*all_findings(), *load_wording(wording).findings, *own))
        named = columns | {"groups": columns["groups"] or (), "findings": tuple(findings)}
        reports = read_reports(file, references, ColumnNames(**named))
    counted = f"{len(reports.answers):,} reports on {len(reports.films):,} films"
    print(f"Auditing {counted}.", file=sys.stderr, flush=True)
    settings = project.sections[SPEC.name]
    tables = audit_tables(reports, settings, project.settings.seed, wording)
    run = publish_audit(project, tables, out, saved_config(settings))
    paragraphs = [
        f"Audited {counted}.",
        *benchmark_summary(run, SPEC),
        wrapped(f"Note: {note}." for note in (*reports.notices, *SPEC.display.warnings(run))),
        f"The tables are in {out} as CSV. Query them with: overread sql -c"
        f" {shlex.quote(str(out / 'overread.toml'))} QUERY",
    ]
    print("\n\n".join(filter(None, paragraphs)))


def screen(
    config: Path, file: Path, part: str, decoding: str, run: str, method: str | None, k: int | None
) -> None:
    layer = load_safety_layer(config, part=part, decoding=decoding, run=run)
    with as_usage_error():
        lines = screen_file(layer, file, method, k)
    for line in lines:
        print(json.dumps(line, ensure_ascii=False))

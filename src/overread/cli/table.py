"""overread table"""

from pathlib import Path

from overread.benchmarks.runs import open_project
from overread.cli.output import print_cautions, print_rows
from overread.reporting.comparison.paper import paper_table
from overread.reporting.comparison.paper_formats import paper_text


def table(
    config: Path,
    form: str,
    run: str,
    condition: str,
    detail: bool,
    by_finding: bool = False,
    **only: list[str] | None,
) -> None:
    paper = paper_table(
        opened := open_project(config, run),
        condition,
        only["models"] or (),
        only["benchmarks"] or (),
        detail=detail,
        by_finding=by_finding,
    )
    if form == "csv":
        print_cautions(opened)
        print_rows(list(paper.rows[0]), (tuple(row.values()) for row in paper.rows), form)
    else:
        print(paper_text(paper, form))

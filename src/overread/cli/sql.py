"""overread sql"""

from pathlib import Path

from overread.benchmarks.runs import open_project
from overread.cli.output import print_cautions, print_result


def sql(config: Path, text: str, form: str, run: str) -> None:
    print_cautions(opened := open_project(config, run))
    with opened.query(text) as result:
        print_result(result, form)

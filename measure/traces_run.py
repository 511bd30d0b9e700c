"""Grade SmolVLM-256M's traces on real films and PET/CT: python -m measure.traces_run DIR

Exits with 1 if under 95% of items are well formed in all four settings, or if a mart is empty.
"""

import argparse
from pathlib import Path

from measure.data import add_data_argument
from overread.cli import main
from overread.results import connect
from tests.support import SMOL_MODEL, mart_names

CONFIG = f"""\
benchmarks = ["traces"]
[traces]
questions = {{questions}}
max_tokens = 48
[sources.nih]
kind = "nih-cxr14"
path = '{{data}}/cxr/nih'
split = "all"
[sources.sts]
kind = "petct-nifti"
path = '{{data}}/petct/sts/nifti'
{SMOL_MODEL}"""


def measure(folder: Path, data: Path, questions: int) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    (config := folder / "overread.toml").write_text(CONFIG.format(data=data, questions=questions))
    if main(["run", "-c", str(config)]):
        return 1
    with connect(config) as run:
        ((formed, total),) = run.sql(
            "select count_if(is_formed), count(*) from"
            " (select bool_and(status = 'ok') as is_formed from traces group by item_id)"
        ).fetchall()
        marts = [*mart_names("traces"), "hallucination_rates", "hallucination_severity"]
        empty = [name for name in marts if not run.sql(f"from {name} limit 1").fetchall()]
    print(f"\nWell formed: {formed} of {total}. Marts without rows: {', '.join(empty) or 'none'}.")
    return int(formed < 0.95 * total or bool(empty))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--questions", type=int, default=24, help="the most from each source")
    raise SystemExit(measure(**vars(parser.parse_args())))

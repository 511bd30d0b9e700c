import json
import os
import subprocess
import sys
from itertools import pairwise

from tests.support import ORACLE, SMOL_MODEL

HEAVY = "sorted({'torch', 'transformers', 'great_expectations', 'dbt_common'} & set(sys.modules))"


def evaluate(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", f"import json, sys\n{code}"],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_the_dag_maps_its_stages_in_order_and_parses_without_heavy_imports_or_a_store(
    phantom_sources, tmp_path
):
    (tmp_path / "c.toml").write_text(phantom_sources + SMOL_MODEL + ORACLE)
    tasks, heavy = evaluate(
        "from overread.dags.overread_nightly import dag\n"
        "tasks = {t.task_id: [t.is_mapped, sorted(t.upstream_task_ids)] for t in dag.tasks}\n"
        f"print(json.dumps([tasks, {HEAVY}]))",
        OVERREAD_CONFIG=str(tmp_path / "c.toml"),
        AIRFLOW_HOME=str(tmp_path / "airflow"),
    )
    order = [
        "plan",
        "ingest",
        "build",
        "render",
        "condition",
        "validate",
        "score",
        "grade",
        "dbt",
        "publish",
    ]
    assert all(before in tasks[after][1] for before, after in pairwise(order))
    assert [name for name in order if tasks[name][0]] == [
        "ingest",
        "build",
        "render",
        "condition",
        "score",
        "grade",
    ]
    assert heavy == []
    assert not (tmp_path / "store").exists()


def test_help_imports_nothing_heavy():
    code = "from overread.cli import main\ntry: main(['run', '--help'])\n"
    assert evaluate(f"{code}except SystemExit: print({HEAVY})") == []


def test_the_scoring_stage_imports_no_airflow_gate_or_dbt():
    code = (
        "import overread.stages.score, overread.models.huggingface\n"
        "print(sorted({'airflow', 'great_expectations', 'duckdb'} & set(sys.modules)))"
    )
    assert evaluate(code) == []

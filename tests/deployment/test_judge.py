import pytest

from overread.config.settings import load_settings
from overread.store import open_store
from tests.deployment.node import gpus
from tests.deployment.project import kubernetes, leaks, write_ward
from tests.deployment.test_nightly import QUIET
from tests.support import ORACLE, rows


@pytest.mark.slow
def test_the_judge_runs_in_a_pod_with_a_gpu_and_its_reports_reach_no_log(deployed, minio, tmp_path):
    text = minio.settings(f"{QUIET}\nbenchmarks = ['reports']") + kubernetes("score") + ORACLE
    text += f"[reports.judge]\nkind = 'scripted-judge'\ncalls = '{tmp_path / 'calls'}'\n"
    text += (
        f"[sources.ward]\nkind = 'cxr-table'\npath = '{minio.upload(write_ward(tmp_path / 'w'))}'"
    )
    with deployed(text) as site:
        run = site.airflow.trigger("nightly")
        assert site.airflow.outcome(run) == "success"
        (task,) = (task for task in site.airflow.tasks(run) if task["task_id"] == "judge")
        assert (task["pool"], task["operator_name"]) == ("overread_gpus", "StagePodOperator")
        assert [gpus(pod) for name, pod in site.node.pods.items() if "judge" in name] == [1]
        store = open_store(load_settings(site.config).store)
    assert rows(store, "select status, count(*) n from judgements group by 1") == [
        {"status": "judged", "n": 16}
    ]
    logs = [path.read_text(errors="replace") for path in tmp_path.rglob("*.log")]
    assert logs and not leaks(*logs)

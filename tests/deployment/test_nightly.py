"""The nightly DAG under a real scheduler, with Postgres, MinIO and a Kubernetes API server."""

import json
import re
import shutil
import time
from collections import Counter

import pytest

from overread.config.settings import load_settings
from overread.store import open_store
from tests.deployment.node import gpus
from tests.deployment.project import REPORT_MARKER, kubernetes, leaks, marts, work, write_ward
from tests.servers import wait_for
from tests.support import ORACLE, cli, rows, run_until

pytestmark = pytest.mark.slow
# Cron's one day that has not come since the DAG's start, so that nothing runs unasked.
QUIET = "schedule = '0 0 29 2 *'\nmaintenance_schedule = '0 0 29 2 *'\nretry_seconds = 1"
BROKEN = (
    "[models.broken]\nkind = 'logged'\ncalls = '/nowhere/calls'\n[models.broken.pod]\ngpus = 0\n"
)


@pytest.mark.parametrize("stages", ["score", "all"])
def test_pods_give_local_modes_marts_and_one_failed_model_holds_back_no_other(
    deployed, minio, cluster, tmp_path, stages
):
    ward = write_ward(tmp_path / "ward")
    local = run_until("publish", tmp_path, work(ward, tmp_path / "local calls"), gate=True)
    calls = tmp_path / "calls"
    # A pod saves only on SIGTERM, or at its end.
    text = minio.settings(f"{QUIET}\nsave_seconds = 999") + kubernetes(stages)
    with deployed(text + work(minio.upload(ward), calls, seconds=1) + BROKEN) as site:
        airflow, node = site.airflow, site.node
        run = airflow.trigger("nightly")
        store = open_store(load_settings(site.config).store)
        wait_for(lambda: store.keys("runs/"))
        site.config.write_text(
            site.config.read_text().replace("shard_cost = 700", "shard_cost = 1")
        )

        wait_for(lambda: calls.exists() and len(set(calls.read_text().split()[::2])) >= 2, 600)
        (evicted,) = (name for name in node.running("score") if gpus(node.pods[name]))
        cluster.evict(evicted)
        assert airflow.outcome(run) == "failed"

        tasks = airflow.tasks(run)
        assert [
            (task["task_id"], task["state"]) for task in tasks if task["state"] != "success"
        ] == [
            ("finish", "failed"),
            ("regression", "upstream_failed"),
            ("score", "failed"),
        ]
        scoring = [task for task in tasks if task["task_id"] == "score_1gpu"]
        assert len(scoring) == 3 < sum(map(gpus, node.pods.values()))
        assert {(task["pool"], task["operator_name"]) for task in scoring} == {
            ("overread_gpus", "StagePodOperator")
        }
        assert node.most_gpus_asked == 1
        (alert,) = wait_for(lambda: site.alerts, 30)
        assert "is published, but model 'broken' failed: there is no folder" in alert["text"]
        assert airflow.get("/assets/events")["asset_events"][0]["name"] == "team_marts"
        link = airflow.get(f"{run}/taskInstances/finish/links")["extra_links"]["Data Docs"]
        xcoms = airflow.database.sql("select value from xcom")

    assert marts(store) == marts(local.store)
    assert rows(store, "select model, status from models order by 1") == [
        {"model": "broken", "status": "failed"},
        {"model": "steady", "status": "ok"},
    ]
    assert link.startswith(minio.url) and link.endswith(store.published().data_docs)
    # The evicted pod saved on SIGTERM, so no picture's questions were asked twice.
    asked = Counter(line for line in calls.read_text().splitlines() if not line.startswith("blind"))
    assert set(asked.values()) == {1}

    spec = node.pods[evicted]["spec"]
    (container,) = spec["containers"]
    assert container["resources"]["limits"] == {"memory": "3Gi", "nvidia.com/gpu": "1"}
    assert spec["nodeSelector"] == {"accelerator": "a100"}
    assert {"key": "nvidia.com/gpu", "operator": "Exists"} in spec["tolerations"]
    assert {each["mountPath"] for each in container["volumeMounts"]} == {
        "/dev/shm",
        "/tmp",
        "/models",
        "/scans",
    }
    assert spec["securityContext"]["runAsNonRoot"] and spec["serviceAccountName"] == "overread-pod"

    assert rows(store, "select distinct text from facts where subject = 'report'") == [
        {"text": f"{REPORT_MARKER}."}
    ]
    logs = [path.read_text(errors="replace") for path in tmp_path.rglob("*.log")]
    pages = [store.blobs.get(key).decode(errors="replace") for key in store.keys("runs/")]
    assert any("Running with dbt" in log for log in logs) and "store_location" in xcoms
    assert leaks(*logs, *pages, xcoms, json.dumps(node.pods), alert["text"]) == []


@pytest.mark.parametrize("deferrable", ["true", "false"])
def test_a_pod_waits_for_its_gpu_and_outlives_the_scheduler(deployed, minio, tmp_path, deferrable):
    ward, calls = write_ward(tmp_path / "ward"), tmp_path / "calls"
    local = run_until("publish", tmp_path, work(ward, tmp_path / "local calls"), gate=True)
    text = minio.settings(QUIET) + kubernetes("score", f"deferrable = {deferrable}")
    with deployed(text + work(ward, calls, 12).replace("shard_cost = 700", "")) as site:
        airflow, node = site.airflow, site.node
        node.has_gpus = False
        run = airflow.trigger("nightly")
        wait_for(lambda: node.pods, 600)
        # Longer than the operator's own default would wait.
        time.sleep(130 if deferrable == "true" else 5)
        node.has_gpus = True
        wait_for(calls.exists)
        for name in ("scheduler", "triggerer"):
            airflow.kill(name)
            airflow.servers[name].start()
        assert airflow.outcome(run) == "success"
        assert len(node.pods) == 1 and site.alerts == []
    assert marts(open_store(load_settings(site.config).store)) == marts(local.store)
    assert set(Counter(calls.read_text().splitlines()).values()) == {1}


def test_a_pods_progress_is_in_its_tasks_log_and_a_marked_run_deletes_it_and_alerts_once(
    deployed, minio, tmp_path
):
    text = minio.settings(QUIET) + kubernetes("score")
    text += work(write_ward(tmp_path / "ward"), tmp_path / "calls", 12)
    with deployed(text.replace("shard_cost = 700", "")) as site:
        airflow, run = site.airflow, site.airflow.trigger("nightly")

        def has_progress():
            paths = tmp_path.glob("airflow/logs/**/task_id=score_1gpu/**/*.log")
            return any(re.search(r"steady: \d+ of .* left", path.read_text()) for path in paths)

        wait_for(has_progress, 600, 1)
        assert site.node.running("score")
        airflow.api.patch(run, json={"state": "failed"}).raise_for_status()
        assert airflow.outcome(run) == "failed"
        wait_for(lambda: site.alerts and not site.node.running("score"), 60)
    (alert,) = site.alerts
    assert "stopped by hand" in alert["text"]


def test_an_evaluation_leaves_the_published_run_and_maintenance_keeps_both(
    deployed, minio, tmp_path
):
    text = minio.settings(f"{QUIET}\nkeep_runs = 2") + kubernetes("all")
    text += work(ward := write_ward(tmp_path / "ward"), tmp_path / "calls")
    nights = [run_until("publish", tmp_path, f"seed = {n}\n{text}", gate=True) for n in range(3)]
    cli("freeze", "v1", "-c", tmp_path / "overread.toml")
    shutil.rmtree(ward)
    with deployed(text + ORACLE) as site:
        airflow = site.airflow
        assert (
            airflow.outcome(airflow.trigger("evaluate", model="oracle", version="v2")) == "failed"
        )
        assert "no version is frozen as 'v2'" in wait_for(lambda: site.alerts)[0]["text"]
        assert len(site.node.pods) == 1  # a mistake is not tried again
        assert (
            airflow.outcome(airflow.trigger("evaluate", model="oracle", version="v1")) == "success"
        )
        store = nights[0].store
        for key in store.keys("runs/"):
            if key.endswith("request.json") and store.get_json(key)["frozen"] == "v2":
                store.blobs.delete(key)  # or gc would wait three days for that run
        before = store.keys("")
        assert airflow.outcome(airflow.trigger("maintenance", dry_run=True)) == "success"
        assert store.keys("") == before
        assert airflow.outcome(airflow.trigger("maintenance")) == "success"
    assert store.latest_run_id() == nights[-1].run_id and not store.keys(nights[0].key(""))
    query = (
        "sql",
        "-c",
        site.config,
        "--format",
        "json",
        "select model, accuracy from pooled_rates",
    )
    assert {row["model"] for row in json.loads(cli(*query))} == {"steady"}
    assert json.loads(cli(*query, "--run", "v1/oracle"))[0] == {"model": "oracle", "accuracy": 1}

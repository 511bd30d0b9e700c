"""Three nights under a real scheduler, as their user sees them: good, failed and marked failed."""

import json
import os
import re
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from overread.store import open_store
from tests.deployment.project import leaks, work, write_ward
from tests.servers import wait_for
from tests.store import mocks
from tests.support import cli, rows
from tests.up import RUNS, password, serving

pytestmark = pytest.mark.slow
PROGRESS = r"score steady: (\d+) of (\d+) \(\d+%\), about \d+ (s|min) left\."


class DagRun:
    def __init__(self, api, name):
        api.post(RUNS, json={"dag_run_id": name, "logical_date": None}).raise_for_status()
        self.api, self.path = api, f"{RUNS}/{quote(name, safe='')}"

    def get(self, path=""):
        return self.api.get(self.path + path).raise_for_status().json()

    def tasks(self):
        return {task["task_id"]: task for task in self.get("/taskInstances")["task_instances"]}

    def log(self, name, level=None):
        """The lines that Overread wrote, as the UI gets them."""
        task = self.tasks()[name]
        assert not task["hostname"], "the UI would call a log server that does not exist"
        lines = self.get(f"/taskInstances/{name}/logs/1?map_index={task['map_index']}")["content"]
        assert not [line for line in lines if "great_expectations" in line.get("logger", "")]
        return [
            line["event"]
            for line in lines
            if line.get("logger") == "overread" and level in (None, line["level"])
        ]

    def wait_until_running(self, name):
        def is_running():
            assert self.get()["state"] != "failed"
            return self.tasks()[name]["state"] == "running"

        wait_for(is_running, 600, 1)

    def outcome(self):
        wait_for(lambda: self.get()["state"] in ("success", "failed"), 600, 1)
        return self.get()["state"]


@pytest.fixture(scope="module")
def site(tmp_path_factory, plugins):
    """An `overread up` that started without its source, and has then had one good night."""
    folder, alerts = tmp_path_factory.mktemp("nights"), []
    config, ward = folder / "overread.toml", folder / "ward"
    quiet = "schedule = '0 0 29 2 *'\nmaintenance_schedule = '0 0 29 2 *'\n"
    config.write_text(quiet + work(ward, folder / "calls", seconds=3))
    with mocks.serving(lambda *call: alerts.append(json.loads(call[2])) or (200, b"")) as url:
        environment = {
            "OVERREAD_ALERT_CONN_ID": "hook",
            "AIRFLOW_CONN_HOOK": json.dumps({"conn_type": "generic", "password": url}),
            "PYTHONPATH": os.environ["OVERREAD_TEST_PLUGINS"],
        }
        with serving(config, **environment) as api:
            announced = [api.announcement.readline() for _ in range(5)]
            write_ward(ward)
            (good := DagRun(api, "good")).wait_until_running("score")
            progress = wait_for(lambda: re.search(PROGRESS, "\n".join(good.log("score"))), 120, 1)
            state = good.tasks()["score"]["state"]
            assert good.outcome() == "success" and alerts == []
            yield SimpleNamespace(
                api=api,
                config=config,
                ward=ward,
                alerts=alerts,
                announced=announced,
                good=good,
                progress=(progress, state),
                store=open_store(str(folder / "store")),
            )
    logs = [path.read_text(errors="replace") for path in folder.rglob("*.log")]
    assert leaks(*logs, str(alerts)) == [] and "8.dcm" not in "".join(logs)


@pytest.fixture
def admin(site, page):
    page.goto(str(site.api.base_url))
    page.fill("input[name=username]", "admin")
    page.fill("input[name=password]", password(site.config, "admin"))
    page.click("button[type=submit]")
    page.get_by_role("link", name="Overread").first.wait_for()
    site.alerts.clear()
    return page


def test_up_starts_without_its_source_and_says_so(site):
    assert re.match(r"Runs will fail until this is mended: .*ward does not", site.announced[-1])


def test_a_running_task_logs_its_progress_and_every_finished_one_its_counts(site):
    (counted,) = rows(site.store, "select count(*) as n from responses")
    progress, state = site.progress
    assert state == "running" and 0 < int(progress[1]) < int(progress[2]) == counted["n"]
    # `scored` only waits, so Airflow starts no process for it.
    logs = {name: site.good.log(name) for name in site.good.tasks().keys() - {"scored"}}
    assert len(logs) == 18
    for name, lines in logs.items():
        assert re.search(r"^Done in \d+ s; [a-z ]+: \d", "\n".join(lines[1:]), re.M), name
        assert all(len(line) <= 100 and "{" not in line for line in lines), name
    assert logs["ingest"][-1].endswith("read: 9, reused: 0, studies kept: 8, rejected: 1.")
    assert site.good.log("ingest", "warning")[0].startswith("1 of 9 studies were rejected")
    assert f"asked: {counted['n']}, reused: 0" in logs["score"][-1]
    assert "The gate passed." in logs["validate"]


def test_finish_links_to_its_results_and_the_dag_has_its_diagram_and_form(site, admin):
    admin.goto(site.good.get("/taskInstances/finish/links")["extra_links"]["Results"])
    admin.wait_for_selector("main[data-ready]")
    assert site.store.latest_run_id() in admin.url and "steady" in admin.inner_text("main")
    details = site.api.get(RUNS.replace("dagRuns", "details")).json()
    assert "start → plan → ingest[]" in details["doc_md"] and "accept_size" in details["params"]


def test_a_failed_night_logs_its_cause_first_alerts_once_and_its_banner_opens_the_task(
    site, admin, tmp_path
):
    moved = site.ward.rename(tmp_path / "ward")
    outcome = (failed := DagRun(site.api, "failed:+1")).outcome()
    moved.rename(site.ward)
    assert outcome == "failed"
    assert failed.log("plan")[1].startswith("Failed: ")
    assert "does not exist" in " ".join(" ".join(failed.log("plan", "error")).split())

    admin.get_by_role("link", name="Overread").first.click()
    viewer = admin.frame_locator("iframe")
    viewer.get_by_role("link", name="Open the task 'plan' in Airflow").click()
    viewer.get_by_text("Listing the studies and pinning the models").wait_for()
    assert ["does not exist" in alert["text"] for alert in site.alerts] == [True]

    cli("report", "--out", tmp_path / "report", "-c", site.config)
    exported = (tmp_path / "report/index.html").read_text()
    assert "failed and was not published" in exported and "/dags/" not in exported


def test_a_night_that_is_marked_failed_shows_as_failed_and_alerts_once(site, admin):
    site.config.write_text(site.config.read_text().replace("steady", "other"))
    (marked := DagRun(site.api, "marked")).wait_until_running("score")
    site.api.patch(marked.path, json={"state": "failed"}).raise_for_status()
    assert marked.outcome() == "failed"
    gate_log = "\n".join(marked.log("validate"))
    assert re.search(r"is reused\.\nThe gate passed\.\nDone in \d+ s; checks held", gate_log)
    wait_for(lambda: site.alerts, 30)
    admin.goto(marked.get("/taskInstances/finish/links")["extra_links"]["Results"])
    banner = admin.locator(".standing").first.inner_text()
    assert re.search("failed and was not published.*stopped by hand", banner, re.S)
    assert ["stopped by hand" in alert["text"] for alert in site.alerts] == [True]

"""The viewer inside a real Airflow, in a real browser."""

import os
import shutil
from urllib.parse import quote, urlsplit

import httpx
import pytest

from overread.store import open_store
from tests.quiz import MARKER
from tests.servers import wait_for
from tests.support import rows
from tests.up import RUNS, logged_in, password, runs, serving

pytestmark = pytest.mark.slow

PAGES = ("index", "steps", "reports", "vqa", "traces", "decoders", "decision", "health", "cases")


@pytest.fixture(scope="module")
def airflow(quizzed, tmp_path_factory):
    folder = shutil.copytree(quizzed[0].parent, tmp_path_factory.mktemp("up") / "project")
    config = folder / "overread.toml"
    with serving(config, PYTHONPATH=os.environ["OVERREAD_TEST_PLUGINS"]) as api:
        wait_for(lambda: runs(api) == {("test", "success"), ("timetable", "running")}, 90, 1)
        # The night that `up` has started would take the cores.
        assert api.patch(RUNS.removesuffix("/dagRuns"), json={"is_paused": True}).is_success
        yield config, api


@pytest.fixture(scope="module")
def pictures(quizzed):
    found = rows(
        open_store(str(quizzed[0].parent / "store")),
        "select source, min(view_id) as id from views join studies using (study_id) group by 1",
    )
    return {row["source"]: f"/overread/pictures/{row['id']}-0.png" for row in found}


def test_a_wrong_answer_and_its_picture_are_one_click_from_the_overview(airflow, page):
    config, api = airflow
    page.goto(str(api.base_url))
    page.fill("input[name=username]", "admin")
    page.fill("input[name=password]", password(config, "admin"))
    page.click("button[type=submit]")
    link = page.get_by_role("link", name="Overread").first
    link.wait_for()
    # Airflow's own pages log a refused request before the login.
    page.errors.clear()
    link.click()
    viewer = page.frame_locator("iframe")
    viewer.locator("#steps .plot svg").first.wait_for()
    # Airflow keeps its theme in the browser's storage, and follows a change there.
    for theme in ("dark", "light"):
        page.evaluate(
            "newValue => dispatchEvent(new StorageEvent('storage', {key: 'theme', newValue}))",
            theme,
        )
        viewer.locator(f"html[data-theme={theme}]").wait_for()
    viewer.locator("#steps td.hallucination a").first.click()
    case = viewer.locator("article.case").first
    assert case.locator("h3").inner_text() == "steered"
    assert "The statement is false." in case.inner_text()
    assert case.locator(".answer").inner_text() == "Yes"
    assert case.locator("img").evaluate("img => img.decode().then(() => img.naturalWidth)") == 512
    for name in PAGES:
        page.goto(f"{api.base_url}/overread/{name}.html")
        page.wait_for_selector("main[data-ready] :is(table, article)", state="attached")
    assert page.errors == []


def test_without_a_login_every_route_is_refused(airflow, pictures):
    api = airflow[1]
    paths = [f"/overread/{name}.html" for name in PAGES] + [*pictures.values(), "/overread/"]
    paths += [f"/overread/{name}" for name in ("cases.json?benchmark=vqa", "assets/viewer.css")]
    assert {api.get(path).status_code for path in paths} == {200}
    paths += [f"/overread/{name}" for name in ("docs", "openapi.json", "nothing")]
    with httpx.Client(base_url=api.base_url, trust_env=False) as stranger:
        for headers in ({}, {"Authorization": "Bearer forged"}, {"Cookie": "_token=forged"}):
            assert {stranger.get(path, headers=headers).status_code for path in paths} <= {401, 403}
        assert stranger.post("/overread/index.html").status_code == 405


def test_a_browser_without_a_login_is_sent_to_get_one(airflow, page):
    page.goto(f"{airflow[1].base_url}/overread/steps.html")
    page.locator("input[name=password]").wait_for()


def test_the_gates_link_opens_its_data_docs_with_their_styles(airflow, page):
    config, api = airflow
    (run,) = (r for r in api.get(RUNS).json()["dag_runs"] if r["state"] == "success")
    task = f"{RUNS}/{quote(run['dag_run_id'], safe='')}/taskInstances/validate/links"
    link = api.get(task).json()["extra_links"]["Data Docs"]
    page.set_extra_http_headers(logged_in(api, config, "admin"))
    page.goto(f"{api.base_url}{urlsplit(link).path}")
    assert "statements" in page.inner_text("table")
    assert (
        page.locator("table").first.evaluate("e => getComputedStyle(e).borderCollapse")
        == "collapse"
    )


def test_restricted_cases_are_refused_to_a_login_without_the_right(airflow, pictures):
    config, api = airflow
    guest = logged_in(api, config, "guest")
    cases = "/overread/cases.json?benchmark=vqa"
    assert MARKER in api.get(cases).text
    assert api.get(cases, headers=guest).json() == {"total": 0, "cases": []}
    item = api.get(cases).json()["cases"][0]["item_id"]
    assert api.get(f"{cases}&item_id={item}&source=quiz,films", headers=guest).json()["total"] == 0
    wanted = {f"{cases}&source=quiz": 403, pictures["quiz"]: 403, pictures["films"]: 200}
    assert {path: api.get(path, headers=guest).status_code for path in wanted} == wanted
    for name in PAGES:
        reply = api.get(f"/overread/{name}.html", headers=guest)
        assert reply.status_code == 200 and MARKER not in reply.text
        assert reply.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    "query", ["benchmark=step", "benchmark=steps&x'=1", "benchmark=vqa&limit=-1"]
)
def test_a_wrong_address_is_told_its_mistake(airflow, query):
    reply = airflow[1].get(f"/overread/cases.json?{query}")
    assert (reply.status_code, reply.headers["Content-Type"][:10]) == (400, "text/plain")

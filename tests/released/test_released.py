"""What the released version stored and printed, held against today's."""

import json
import math
import re
import shutil
import tarfile

import pytest

from overread.results import connect
from tests.released import scenario
from tests.released.backends import NO_MODEL

ADDED = {"outcomes", "errors", "outcome_counts"}
# They hold a clock's time, a run's id, or the path of a scan.
VOLATILE = {
    *("run_id", "baseline_run_id", "next_baseline_run_id", "started_at", "finished_at"),
    *("imported_at", "scoring_seconds", "files", "fingerprint", "pictures_key", "overread_version"),
}


def unpack(folder):
    with tarfile.open(scenario.RECORDING) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def backends(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(scenario.install_backends(tmp_path_factory.mktemp("site")))
        yield


@pytest.fixture(scope="module")
def released(tmp_path_factory, backends):
    return unpack(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def recorded(released):
    return json.loads((released / "output.json").read_text())


def tables(folder, run="latest", names=None):
    with connect(folder / "overread.toml", run) as database:
        found = {}
        for name in names or [name for (name,) in database.sql("show tables").fetchall()]:
            kept = [each for each in database.table(name).columns if each not in VOLATILE]
            found[name] = database.table(name).select(*kept).order("all").to_arrow_table()
        return found


def is_same(old, new):
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, abs_tol=1e-9)
    return old == new


def assert_same_tables(old, new):
    for name, table in old.items():
        assert new[name].schema == table.schema, name
        assert len(new[name]) == len(table), name
        for then, now in zip(table.to_pylist(), new[name].to_pylist(), strict=True):
            assert all(map(is_same, then.values(), now.values())), (name, then, now)


def settled(name, text):
    """Without the order of a sum's terms or a case's errors, which was left to chance."""
    if name == "pages/cases/reports.js":
        cases = json.loads(text.partition("=")[2].rstrip(";\n"))
        text = json.dumps([case | {"topics": sorted(map(str, case["topics"]))} for case in cases])
    text = re.sub(r'TIME","[\d.]+"', 'TIME"', text)  # how long a run took
    # The gate's link to omissions now leaves out unjudged answers, as its figure does.
    text = text.replace("outcome=hallucination&category=omission", "category=omission")
    return re.sub(
        r"-?\d+\.\d{10,}(e-\d+)?", lambda found: f"{round(float(found[0]), 8) + 0.0}", text
    )


def assert_same_output(found, recorded):
    differences = {}
    for name, text in found.items():
        old, new = settled(name, recorded[name]), settled(name, text)
        if old != new:
            start = max(
                0,
                next(
                    (
                        at
                        for at, pair in enumerate(zip(old, new, strict=False))
                        if len(set(pair)) > 1
                    ),
                    0,
                )
                - 80,
            )
            differences[name] = old[start : start + 200], new[start : start + 200]
    assert not differences, json.dumps(differences, indent=1)


def test_the_released_store_reads_as_it_did_and_is_left_as_it_was(released, recorded):
    def contents():
        return {path: path.read_bytes() for path in released.glob("store/tables/*/*")}

    before = contents()
    assert_same_output(scenario.read(released), recorded)
    assert contents().items() >= before.items()


@pytest.mark.slow
def test_a_night_on_the_released_store_asks_no_model_and_gives_its_marts(released, tmp_path):
    printed = scenario.night(unpack(tmp_path), 1, **{NO_MODEL: "1"})
    assert "Answers: 0 scored" in printed
    old, new = tables(released), tables(tmp_path)
    assert new.keys() == old.keys() >= ADDED
    # These tell of the nights before, or of what this one had to score.
    of_nights = {"runs", "models", "regressions", "rate_trends", "version_changes"}
    same = {name for name in old if name not in of_nights and not name.endswith("_history")}
    assert_same_tables({name: old[name] for name in sorted(same)}, new)
    assert len(new["pooled_rates_history"]) == len(old["pooled_rates_history"]) + len(
        new["pooled_rates"]
    )
    verdicts = set(new["regressions"]["verdict"].to_pylist())
    assert "unchanged" in verdicts and verdicts <= {"unchanged", "inconclusive"}


@pytest.mark.slow
def test_a_version_that_the_release_froze_is_scored_from_its_cache(released, tmp_path):
    config = unpack(tmp_path) / "overread.toml"
    scenario.night(tmp_path, 0, "--frozen", "first", **{NO_MODEL: "1"})
    names = ["responses", "pooled_rates", "errors", "report_rates", "trace_cases"]
    old, new = tables(released, "first", names), tables(config.parent, names=names)
    # Reviews have come in since.
    old["pooled_rates"], new["pooled_rates"] = (
        each["pooled_rates"].drop_columns("reviewed_share") for each in (old, new)
    )
    assert_same_tables(old, new)


@pytest.mark.slow
def test_both_nights_from_an_empty_store_give_the_recorded_ids_marts_and_output(
    released, recorded, tmp_path
):
    shutil.copytree(released / "scans", tmp_path / "scans")
    assert_same_output(scenario.play(tmp_path) | scenario.read(tmp_path), recorded)
    for run in ("first", "latest"):
        assert_same_tables(tables(released, run), tables(tmp_path, run))

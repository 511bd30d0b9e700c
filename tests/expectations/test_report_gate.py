import pyarrow as pa

from overread.pipeline.run import Run
from overread.store import open_store
from tests.clinic import MARKER
from tests.expectations.test_gate import failures, first


def is_targeted(row):
    return row["part"] == "targeted" and row["is_true"]


def test_each_planted_fault_fails_the_expectation_that_names_it(audited, tmp_path):
    location = str(audited[0].parent / "store")
    run = Run.open(location, open_store(location).latest_run_id())
    tables = {name: run.store.read(name, keys) for name, keys in run.benchmark_shards().items()}
    patient = tables["reference_reports"]["patient_id"][-1].as_py()
    film = tables["reference_findings"].to_pylist()[0]
    label = {"study_id": film["study_id"], "subject": f"finding:{film['finding']}", "name": "state"}
    label = pa.Table.from_pylist([{**label, "text": "present"}], tables["facts"].schema)
    faults = [
        ("reference_reports", first("patient_id", patient), "one_film_a_patient"),
        ("reference_reports", first("stratum", "4+", lambda row: row["stratum"] == "1"), "strata"),
        ("reference_reports", first("weight", 0.0), "reference_reports.weight"),
        ("facts", lambda facts: pa.concat_tables([facts, label]), "keep_the_labels"),
        (
            "facts",
            first(
                "text",
                "lateral",
                lambda row: (row["study_id"], row["name"]) == (film["study_id"], "projection"),
            ),
            "frontal",
        ),
        ("queries", first("is_true", False, is_targeted), "follow_from_the_reference"),
        ("queries", first("prompt", f"The report says {MARKER}."), "tell_nothing"),
        ("queries", first("decodings", ["greedy", "beam4"], is_targeted), "askable"),
        ("queries", first("view_id", "gone"), "queries.view_exists"),
    ]
    for name, plant, _ in faults:
        tables[name] = plant(tables[name])
    failed = failures(tables, tmp_path, ("reference_reports", "reference_findings", "queries"))
    assert len(failed) == len(faults), failed
    assert [named for *_, named in faults if not any(named in each for each in failed)] == []
    assert not any(MARKER in path.read_text() for path in tmp_path.rglob("*.html"))

import pyarrow as pa
import pytest

from overread.expectations.gate import run_gate
from tests.support import ORACLE, run_until


@pytest.fixture(scope="module")
def tables(tmp_path_factory, phantom_sources):
    run = run_until("render", tmp_path_factory.mktemp("gate"), phantom_sources + ORACLE)
    tables = {name: run.store.read(name, keys) for name, keys in run.benchmark_shards().items()}
    return tables | {"pictures": tables["views"].select(["view_id"])}


def failures(tables, folder):
    # An id that reads as a time with an impossible zone.
    checks = run_gate(tables, "20260101T000000Z-4512", folder)
    return {
        f"{check['expectation']} {check['subject']}" for check in checks if not check["success"]
    }


def first(column, value, among=lambda row: True):
    """A fault that changes one cell."""

    def plant(table):
        rows = table.to_pylist()
        row = next(filter(among, rows))
        row[column] = value(rows, row) if callable(value) else value
        return pa.Table.from_pylist(rows, table.schema)

    return plant


def twins(column):
    return lambda rows, row: next(
        r[column] for r in rows if r["pair_id"] == row["pair_id"] and r is not row
    )


def without_first_pair(table):
    return pa.Table.from_pylist(
        [r for r in table.to_pylist() if r["pair_id"] != table["pair_id"][0].as_py()], table.schema
    )


def test_sound_tables_pass_and_get_data_docs(tables, tmp_path):
    assert failures(tables, tmp_path) == set()
    assert "statements" in (tmp_path / "index.html").read_text()


FAULTS = {
    "lost twin": (
        "statements",
        lambda table: table.slice(1),
        "expect_pairs_to_be_complete statements",
    ),
    "same twins": ("statements", first("text", twins("text")), "expect_twins_to_differ statements"),
    "repeated id": (
        "statements",
        first("item_id", twins("item_id")),
        "to_be_unique statements.item_id",
    ),
    "unknown step": ("statements", first("step", 5), "to_be_in_set statements.step"),
    "unknown error": (
        "statements",
        first("error_type", "typo", lambda row: not row["is_true"]),
        "fit_their_step",
    ),
    "skewed claim": ("statements", without_first_pair, "expect_prompts_to_be_balanced statements"),
    "no patient": ("statements", first("patient_id", None), "to_not_be_null statements.patient_id"),
    "missing view": ("views", lambda table: table.slice(1), "statements.view_exists"),
    "missing picture": ("pictures", lambda table: table.slice(1), "views.picture_exists"),
    "Bq/ml": ("lesions", first("suv_max", 24000.0), "to_be_between lesions.suv_max"),
    "lost column": ("studies", lambda table: table.drop_columns("modality"), "schema.studies"),
    "wrong type": (
        "lesions",
        lambda table: table.set_column(1, "lesion", table["suv_max"]),
        "schema.lesions",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_fails_the_expectation_that_names_it(tables, tmp_path, fault):
    name, plant, expected = FAULTS[fault]
    failed = failures(tables | {name: plant(tables[name])}, tmp_path)
    assert any(expected in failure for failure in failed), failed
    pages = "".join(path.read_text() for path in tmp_path.rglob("*.html"))
    assert "PETCT_" not in pages and "The boxed" not in pages

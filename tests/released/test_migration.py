"""The migration to store format 2, on the stores that the released commits made.

`audits.tar.xz` holds an audit of `reports.csv` by each of them. Its folder `views` holds the tables
that commit 17a392c worked out, when it opened a run of the first release.
"""

import json
import tarfile
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from overread.benchmarks.installed import with_built_in
from overread.core.schemas import CORE_TABLES
from overread.results import connect
from overread.store import open_store
from overread.store.blobs import FolderBlobs
from tests.released import scenario
from tests.released.test_released import manifests, stored
from tests.support import cli, refusal

STORES = (scenario.FIRST, "17a392c", "audit-a800305", "audit-17a392c")


@pytest.fixture(scope="module")
def audits(tmp_path_factory):
    with tarfile.open(Path(__file__).with_name("audits.tar.xz")) as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("audits"), filter="data")
    return folder


def unpack(name, folder):
    if not name.startswith("audit"):
        return scenario.unpack(name, folder, "store", "overread.toml")
    with tarfile.open(Path(__file__).with_name("audits.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder / name


def contents(folder):
    files = (path for path in (folder / "store").rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder / "store").as_posix(): path.read_bytes() for path in files}


def migrate(folder):
    return open_store(str(folder / "store"), create=True)


def is_same(database, name, table):
    then = database.from_arrow(table)
    now = database.table(name).select(*(f'"{column}"' for column in then.columns))
    assert now.types == then.types, name
    return len(then) == len(now) and len(then.except_(now)) == len(now.except_(then)) == 0


@pytest.mark.parametrize("name", STORES)
def test_the_migration_keeps_every_object_and_row_and_declared_columns_appear(name, tmp_path):
    folder = unpack(name, tmp_path)
    before, runs = contents(folder), manifests(folder)
    store, after = migrate(folder), contents(folder)
    assert json.loads(after["format.json"])["format_version"] == 2
    changed = {key for key in before if after.get(key) != before[key]}
    records = ("format.json", "manifest.json", "plan.json", "recipes.json")
    assert [key for key in changed if not (key.endswith(records) or "/condition/" in key)] == []
    declared = CORE_TABLES | {t.name: t for spec in with_built_in() for t in spec.tables}
    for run in runs:
        tables = store.manifest(run["run_id"]).tables
        assert tables.keys() >= {*run["tables"], "outcomes", "errors", "outcome_counts", "warnings"}
        with connect(folder / "overread.toml", run["run_id"]) as database:
            for table, keys in run["tables"].items():
                assert is_same(database, table, stored(folder, keys)), table
            for table in tables.keys() & declared.keys():
                names = declared[table].schema.names
                assert database.table(table).columns == names
                assert store.read(table, tables[table]).column_names == names


@pytest.mark.parametrize("name", [scenario.FIRST, "audit-a800305"])
def test_the_added_tables_are_those_that_the_last_release_showed(name, audits, tmp_path):
    migrate(folder := unpack(name, tmp_path))
    for run in manifests(folder):
        views = sorted((audits / "views" / run["run_id"]).iterdir())
        assert len(views) == 3
        with connect(folder / "overread.toml", run["run_id"]) as database:
            for path in views:
                assert is_same(database, path.stem, pq.read_table(path)), path.stem


@pytest.mark.parametrize("name", STORES)
def test_a_reader_writes_nothing_and_sees_the_migrated_store(name, tmp_path, monkeypatch):
    unchanged, migrated = (unpack(name, tmp_path / copy) for copy in ("unchanged", "migrated"))
    migrate(migrated)
    before = contents(unchanged)
    view = open_store(str(unchanged / "store"))
    # A manifest comes before the shards that it adds.
    for key, data in sorted(contents(migrated).items()):
        if key.endswith(".parquet"):
            assert view.is_whole(key), key
        else:
            assert view.blobs.get(key) == data, key
    printed = [cli("table", "-c", folder / "overread.toml") for folder in (unchanged, migrated)]
    assert printed[0] == printed[1] and contents(unchanged) == before


class KilledError(BaseException):
    pass


def test_a_migration_that_is_killed_at_any_write_is_finished_by_the_next(tmp_path, monkeypatch):
    migrate(whole := unpack(scenario.FIRST, tmp_path / "whole"))
    folder, put = unpack(scenario.FIRST, tmp_path / "killed"), FolderBlobs.put
    table = cli("table", "-c", whole / "overread.toml")
    for n_kills in count():
        writes = count()

        def put_one(blobs, key, data, writes=writes):
            if next(writes) == 1:
                raise KilledError
            put(blobs, key, data)

        try:
            with monkeypatch.context() as patch:
                patch.setattr(FolderBlobs, "put", put_one)
                migrate(folder)
            break
        except KilledError:
            assert json.loads((folder / "store/format.json").read_text()) == {"format_version": 1}
            assert n_kills % 6 or cli("table", "-c", folder / "overread.toml") == table
    assert n_kills > 12 and contents(folder) == contents(whole)


def test_a_damaged_run_stops_neither_the_migration_nor_the_other_run(tmp_path):
    first, second = sorted(manifests(unpack(scenario.FIRST, tmp_path)), key=lambda m: m["run_id"])
    key, *_ = set(first["tables"]["grades"]) - set(second["tables"]["grades"])
    (tmp_path / "store" / key).write_bytes(b"damaged")
    migrate(tmp_path)
    config = tmp_path / "overread.toml"
    assert "hosted" in cli("table", "-c", config)
    assert "missing or damaged" in refusal("table", "--run", "first", "-c", config, status=1)


def test_a_run_from_before_the_migration_is_not_resumed(tmp_path, backends):
    run_id = migrate(unpack("17a392c", tmp_path)).latest_run_id()
    command = ("stage", "dbt", "--store", tmp_path / "store", "--run", run_id)
    assert "start a new run" in refusal(*command)


def test_a_patient_is_forgotten_from_the_tables_that_the_migration_adds(tmp_path, backends):
    config, patient = scenario.unpack(scenario.FIRST, tmp_path) / "overread.toml", "films:3"
    asked = f"select count(*) from outcomes where patient_id = '{patient}'"
    assert cli("sql", asked, "-c", config).split()[-1] != "0"
    cli("forget", patient, "--yes", "-c", config)
    assert cli("sql", asked, "-c", config).split()[-1] == "0"
    for path in tmp_path.glob("store/tables/*/*.parquet"):
        if "patient_id" in pq.read_schema(path).names:
            assert patient not in pq.read_table(path)["patient_id"].to_pylist(), path


@pytest.mark.parametrize("name", STORES[2:])
def test_a_stored_audit_has_pages_with_its_cases(name, tmp_path):
    config, pages = unpack(name, tmp_path) / "overread.toml", tmp_path / "pages"
    cli("report", "--out", pages, "--include-restricted", "-c", config)
    assert "Large left pleural effusion" in (pages / "cases/reports.js").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", STORES[2:])
def test_a_stored_audit_is_audited_into_again_with_the_same_items(name, tmp_path):
    (stored_run,) = manifests(folder := unpack(name, tmp_path))
    cli("audit", tmp_path / "reports.csv", "--out", folder)
    with connect(folder / "overread.toml") as database:
        items = stored(folder, stored_run["tables"]["queries"]).select(["item_id", "decodings"])
        assert is_same(database, "queries", items)
    assert "| one |" in cli("table", "--run", "previous", "-c", folder / "overread.toml")

import shutil
from itertools import count

import pyarrow.parquet as pq
import pytest

from overread.cli import main
from overread.core.errors import OverreadError
from overread.core.schemas import make_table
from overread.demo.cohort import random_films
from overread.demo.film_phantom import write_nih
from overread.pipeline.run import Plan
from overread.store import adapters, open_store
from overread.store.answers import answers_prefix
from overread.store.blobs import FolderBlobs
from overread.store.features import FeatureStore
from overread.store.versions import frozen_versions
from tests.support import (
    ORACLE,
    cli,
    declared_tables,
    refusal,
    rows,
    run_until,
    source_text,
    without_dbt,
)

TEXT = f"""
[steps]
conditions = ["plain", "blind", "swapped", "marks_only"]
max_wordings = 1
{source_text("nih-cxr14", "films", "patients = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]")}
[models.looker]
kind = "recorder"
{ORACLE}"""
ANSWERS = "select item_id, model, status, p_true from responses"


def contents(store):
    """Every file's name and bytes, with each table's values as text."""
    files = (path for path in store.rglob("*") if path.is_file())
    return "\n".join(
        f"{path.name}"
        f" {pq.read_table(path).to_pydict() if path.suffix == '.parquet' else path.read_bytes()}"
        for path in files
    )


def traces(store, patient):
    """Their ids, and the hashes of what is theirs alone."""
    found = rows(
        store,
        "select unnest([study_id, view_id, image_hash, content_hash, item_id, pair_id,"
        " if(condition = 'plain', pixel_hash, null), if(condition = 'plain', request_id, null)]) as"
        " id from studies join views using (study_id) join statements using (view_id, study_id)"
        " join responses using (item_id) where studies.patient_id = $patient and model = 'looker'",
        patient=patient,
    )
    return {row["id"] for row in found} - {None}


@pytest.fixture(scope="module")
def project(tmp_path_factory, plugins):
    """Two nights, of which the first is frozen, with features and an adapter."""
    folder = tmp_path_factory.mktemp("forget")
    with pytest.MonkeyPatch.context() as patch:
        without_dbt(patch)
        for size in (13, 14):
            write_nih(folder / "films", random_films(size))
            store = run_until("publish", folder, TEXT).store
            if size == 13:
                cli("freeze", "first", "-c", folder / "overread.toml")
    for row in rows(store, "from views"):
        FeatureStore(store, "encoder", 1).put(row["pixel_hash"], b"features")
    record = b'{"patients": ["s:12", "s:13"], "images": [], "sources": {}}'
    adapters.save_adapter(store, "tuned", {"weights": b"w", adapters.RECORD: record}, "run")
    return folder


@pytest.fixture
def copy(project, tmp_path):
    shutil.copytree(project / "store", tmp_path / "store")
    (tmp_path / "films").symlink_to(project / "films")
    return shutil.copyfile(project / "overread.toml", tmp_path / "overread.toml")


def left_of(config, wanted):
    held = contents(config.parent / "store")
    return {each for each in {*wanted, "00000013", "'s:13'", '"s:13"', "12, 13"} if each in held}


def test_nothing_of_them_is_left_or_comes_back_and_no_other_answer_changes(copy, monkeypatch):
    store = open_store(str(copy.parent / "store"))
    theirs, before = traces(store, "s:13"), store.keys("")
    others = rows(
        store,
        f"{ANSWERS} join statements using (item_id) join views using (view_id)"
        " where 's:00000013_000' not in (statements.study_id, views.study_id) order by all",
    )
    assert len(left_of(copy, theirs)) == len(theirs) + 4 > 20

    listed = cli("forget", "00000013", "--dry-run", "-c", copy)
    assert all(word in listed for word in ("pictures", "answers", "marked: first", "'tuned'"))
    assert main(["forget", "13", "-c", str(copy)]) == 1
    assert store.keys("") == before

    cli("forget", "s:13", "--yes", "-c", copy)
    store = open_store(str(copy.parent / "store"))
    assert left_of(copy, theirs) == set()
    assert rows(store, f"{ANSWERS} order by all") == others
    assert frozen_versions(store)["first"].amended_at and "amended" in cli("versions", "-c", copy)
    assert adapters.record_of(store, adapters.adapter_files(store, "tuned"))["patients"] == ["s:12"]

    without_dbt(monkeypatch)
    text = TEXT.replace("12, 13", "12,13")
    frozen = run_until("publish", copy.parent, text, "first")
    assert frozen.tally("looker")["items_scored"] == 0
    assert len(run_until("publish", copy.parent, text).read("ingest", "studies")) == 13
    assert left_of(copy, theirs) == set()


def test_one_that_is_killed_at_any_point_can_be_finished(copy, monkeypatch):
    theirs = traces(open_store(str(copy.parent / "store")), "s:13")

    def dying(real, steps, limit):
        def write(*arguments):
            if next(steps) == limit:
                raise KeyboardInterrupt
            return real(*arguments)

        return write

    # Each try gets further than the last, through the writing and then the deleting.
    for limit in count(3, 23):
        with monkeypatch.context() as patch:
            steps = count()
            for name in ("put", "delete"):
                patch.setattr(FolderBlobs, name, dying(getattr(FolderBlobs, name), steps, limit))
            if main(["forget", *["s:13"] * (limit == 3), "--yes", "-c", str(copy)]) == 0:
                break
        assert rows(open_store(str(copy.parent / "store")), ANSWERS)
        with pytest.raises(OverreadError, match="only partly forgotten"):
            run_until("ingest", copy.parent, TEXT.replace("12, 13", "12"))
    assert limit > 60 and left_of(copy, theirs) == set()
    assert cli(
        "view",
        rows(open_store(str(copy.parent / "store")), "from views")[0]["view_id"],
        "--png",
        copy.parent / "a.png",
        "-c",
        copy,
    )


def test_an_unknown_id_removes_nothing_unless_it_is_meant(copy):
    assert "holds no patient 's:99'" in refusal("forget", "s:99", "--yes", "-c", copy)
    assert "name a patient" in refusal("forget", "-c", copy)
    assert "Forgotten" in cli("forget", "s:99", "--unseen", "--yes", "-c", copy)


def test_words_that_only_their_report_has_go_from_the_counts(audited, tmp_path):
    config = shutil.copytree(audited[0].parent, tmp_path / "project") / "overread.toml"
    store = open_store(str(config.parent / "store"))
    # One patient's reply is given words of its own, which a table of counts and the judge quote.
    key = store.published().tables["responses"][0]
    responses = store.read("responses", [key]).to_pylist()
    responses[0]["text"] = "Seen by Dr Quillfeather, today."
    quoted = {
        "phrase_counts": [{"text": "seen by dr quillfeather"}, {"text": "there is no fracture"}]
    }
    store.write("tables/responses", make_table("responses", responses))
    store.write(
        "tables/phrase_counts", declared_tables()["phrase_counts"].of(quoted["phrase_counts"])
    )
    judge = answers_prefix(Plan.load(store, store.latest_run_id()).judge)
    store.write(
        judge,
        make_table("answers", [{"request_id": "r", "text": '{"quote": "by Dr Quillfeather"}'}]),
    )
    before = len(store.read("answers", store.cached(judge)))
    (row,) = rows(
        store, "select patient_id from queries where item_id = $id", id=responses[0]["item_id"]
    )
    cli("forget", row["patient_id"], "--yes", "-c", config)
    assert "quillfeather" not in contents(config.parent / "store").lower()
    store = open_store(str(config.parent / "store"))
    assert len(store.read("answers", store.cached(judge))) == before - 1
    assert rows(store, "from phrase_counts where text = 'there is no fracture'")

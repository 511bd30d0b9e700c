import pytest

from overread.imaging.hashes import picture_hash
from tests.support import cli, refusal, rows


@pytest.fixture
def load(tmp_path):
    from datasets import load_dataset

    return lambda *name: load_dataset(str(tmp_path / "out"), *name, cache_dir=tmp_path / "cache")[
        "test"
    ]


def test_datasets_loads_the_public_items_and_the_very_pictures(varied, tmp_path, load):
    printed = cli("export", tmp_path / "out", "-c", varied.config.path)
    assert "Left out 30 restricted studies (many)" in printed
    expected = rows(
        varied.store, "from statements join views using (view_id) where source = 'films'"
    )
    images = {row["view_id"]: picture_hash(row["image"]) for row in load("images")}
    assert images == {row["view_id"]: row["pixel_hash"] for row in expected}
    columns = ("item_id", "view_id", "prompt", "is_true", "condition", "context_from")
    assert sorted([row[name] for name in columns] for row in load()) == sorted(
        [row[name] for name in columns] for row in expected
    )


def test_inline_puts_each_picture_in_its_rows_and_withholds_it_from_the_blind(
    varied, tmp_path, load
):
    cli("export", tmp_path / "out", "-c", varied.config.path, "--inline")
    pixels = {row["view_id"]: row["pixel_hash"] for row in rows(varied.store, "from views")}
    sample = load().shuffle(seed=0).select(range(200))
    assert "blind" in sample["condition"]
    for row in sample:
        shown = row["image"] and picture_hash(row["image"])
        assert shown == (None if row["condition"] == "blind" else pixels[row["view_id"]])


def test_an_export_takes_restricted_studies_when_asked_and_overwrites_nothing(
    published, tmp_path, load
):
    cli("export", tmp_path / "out", "-c", published[0], "--include-restricted")
    assert set(load()["source"]) == {"films", "petct"}
    assert "already holds" in refusal("export", tmp_path / "out", "-c", published[0])

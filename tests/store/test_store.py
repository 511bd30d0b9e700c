import hashlib
import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from overread.errors import OverreadError
from overread.store import Manifest, open_store

TABLE = pa.table({"n": [1, 2, 3]})


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path), create=True)


def test_a_published_run_opens_by_the_documented_format(store, tmp_path):
    store.publish(Manifest("one", None, store.write_tables(numbers=TABLE), "docs"))
    assert json.loads((tmp_path / "format.json").read_text()) == {"format_version": 1}
    run_id = (tmp_path / "latest").read_text().strip()
    manifest = json.loads((tmp_path / "runs" / run_id / "manifest.json").read_text())
    shard = tmp_path / manifest["tables"]["numbers"][0]
    assert shard.stem == hashlib.sha256(shard.read_bytes()).hexdigest()[:32]
    assert pq.read_table(shard) == TABLE


def test_equal_shards_are_kept_once(store):
    chunked = pa.concat_tables([TABLE.slice(0, 1), TABLE.slice(1)])
    assert store.write("t", TABLE) == store.write("t", chunked)
    assert len(store.blobs.keys("t/")) == 1


def test_a_damaged_shard_is_refused_and_mended_by_writing_it_again(store, tmp_path):
    key = store.write("t", TABLE)
    (tmp_path / key).write_bytes(b"rot")
    later = open_store(str(tmp_path))
    with pytest.raises(OverreadError, match="damaged"):
        later.read("t", [key])
    assert later.cached("t") == []
    later.write("t", TABLE)
    assert later.read("t", [key]) == TABLE


def test_of_racing_publishers_exactly_one_wins(store, tmp_path):
    store.publish(Manifest("base", None, {}, ""))

    def wins(name):
        try:
            open_store(str(tmp_path)).publish(Manifest(name, "base", {}, ""))
        except OverreadError:
            return False
        return True

    with ThreadPoolExecutor(8) as pool:
        winners = [
            name for name, won in zip("abcdefgh", pool.map(wins, "abcdefgh"), strict=True) if won
        ]
    assert winners == [store.published().run_id]


def test_a_newer_format_is_refused_and_left_alone(tmp_path):
    (tmp_path / "format.json").write_text('{"format_version": 2}')
    with pytest.raises(OverreadError, match=r"format version 2.*upgrade"):
        open_store(str(tmp_path), create=True)
    assert (tmp_path / "format.json").read_text() == '{"format_version": 2}'

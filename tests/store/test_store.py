"""One contract, kept by a folder and by two S3 servers."""

import hashlib
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from overread.config.s3 import S3Endpoint
from overread.core.errors import OverreadError
from overread.store import Manifest, open_store
from tests.servers import S3Server

TABLE = pa.table({"n": [1, 2, 3]})


@pytest.fixture(scope="module")
def seaweedfs(tmp_path_factory):
    server = S3Server("seaweedfs", tmp_path_factory.mktemp("seaweedfs"))
    yield server
    server.kill()


class Raw:
    """A store's objects, reached without Overread."""

    def __init__(self, server, folder):
        self.server, self.folder, self.location = server, folder, str(folder)
        if server:
            self.bucket = server.bucket()
            self.location = S3Endpoint(server.url).locate(f"s3://{self.bucket}/é 100%?/")

    def __getitem__(self, key):
        if not self.server:
            return (self.folder / key).read_bytes()
        return self.server.client.get_object(self.bucket, f"é 100%?/{key}").data

    def __setitem__(self, key, data):
        if self.server:
            self.server.client.put_object(
                self.bucket, f"é 100%?/{key}", io.BytesIO(data), len(data)
            )
        else:
            (self.folder / key).write_bytes(data)


@pytest.fixture(params=["folder", "minio", pytest.param("seaweedfs", marks=pytest.mark.slow)])
def raw(request, tmp_path):
    return Raw(request.param != "folder" and request.getfixturevalue(request.param), tmp_path)


@pytest.fixture
def store(raw):
    return open_store(raw.location, create=True)


def test_a_published_run_opens_by_the_documented_format(store, raw):
    store.publish(Manifest("one", None, store.write_tables(numbers=TABLE), "docs"))
    assert json.loads(raw["format.json"]) == {"format_version": 2}
    manifest = json.loads(raw[f"runs/{raw['latest'].decode().strip()}/manifest.json"])
    (key,) = manifest["tables"]["numbers"]
    assert key == f"tables/numbers/{hashlib.sha256(raw[key]).hexdigest()[:32]}.parquet"
    assert pq.read_table(io.BytesIO(raw[key])) == TABLE


def test_a_listing_longer_than_a_page_is_whole_and_has_no_neighbours_keys(store):
    keys = sorted(f"many/{n % 7}/{n}" for n in range(1050))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: store.blobs.put(key, b""), [*keys, "many-more/1"]))
    assert store.keys("many/") == keys
    for _ in range(2):
        store.blobs.delete(keys[0])
    assert store.keys("many/") == keys[1:]
    assert store.blobs.get(keys[0]) is store.blobs.stamp(keys[0]) is None


def test_equal_shards_are_kept_once(store):
    chunked = pa.concat_tables([TABLE.slice(0, 1), TABLE.slice(1)])
    assert store.write("t", TABLE) == store.write("t", chunked)
    assert len(store.keys("t/")) == 1


def test_a_damaged_shard_is_refused_and_mended_by_writing_it_again(store, raw):
    key = store.write("t", TABLE)
    store.read("t", [key])  # a sound copy in the cache must not hide it
    raw[key] = b"rot"
    later = open_store(raw.location)
    with pytest.raises(OverreadError, match="damaged"):
        later.read("t", [key])
    assert later.cached("t") == []
    later.write("t", TABLE)
    assert later.read("t", [key]) == TABLE


def test_of_racing_publishers_exactly_one_wins(store, raw):
    store.publish(Manifest("base", None, {}, ""))

    def wins(name):
        try:
            open_store(raw.location).publish(Manifest(name, "base", {}, ""))
        except OverreadError:
            return False
        return True

    with ThreadPoolExecutor(8) as pool:
        winners = [
            name for name, won in zip("abcdefgh", pool.map(wins, "abcdefgh"), strict=True) if won
        ]
    assert winners == [store.published().run_id]


def test_a_newer_format_is_refused_and_left_alone(raw):
    raw["format.json"] = b'{"format_version": 3}'
    with pytest.raises(OverreadError, match=r"format version 3.*upgrade"):
        open_store(raw.location, create=True)
    assert raw["format.json"] == b'{"format_version": 3}'

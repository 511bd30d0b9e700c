import csv
import io
import json

import pytest
from PIL import Image

from overread.cli import main
from overread.store import open_store


@pytest.fixture
def ask(published, capsys):
    def ask(*arguments):
        code = main([*arguments, "-c", str(published[0])])
        return code, *capsys.readouterr()

    return ask


def test_json_is_an_array_of_objects_with_plain_values(ask):
    query = "select 1.50 as d, sum(1) as n, null as z, 'nan'::double as f,"
    query += " date '2026-01-02' as t, [true] as l"
    assert json.loads(ask("sql", query, "--format", "json")[1]) == [
        {"d": 1.5, "n": 1, "z": None, "f": None, "t": "2026-01-02", "l": [True]}
    ]
    assert json.loads(ask("sql", "select 1 where false", "--format", "json")[1]) == []


def test_csv_keeps_text_as_text_and_numbers_as_numbers(ask):
    out = ask("sql", "select '=1+1' as a, -2 as b, 'x,\"y\"' as c", "--format", "csv")[1]
    assert list(csv.reader(io.StringIO(out))) == [["a", "b", "c"], ["'=1+1", "-2", 'x,"y"']]


@pytest.mark.parametrize(
    "query", ["show tables", "describe lesions", "summarize lesions", "select now()"]
)
def test_the_usual_ways_of_looking_around_work(ask, query):
    code, out, _ = ask("sql", query)
    assert code == 0 and out.count("\n") > 2


@pytest.mark.parametrize(
    "query",
    [
        "drop view studies",
        "select 1; copy studies to '{shard}'",
        "from read_text('{config}')",
        "selec 1",
        "from nothing",
        "",
    ],
)
def test_what_is_not_a_query_of_the_run_is_refused_in_one_line(ask, published, query):
    store = open_store(str(published[0].parent / "store"))
    (shard,) = store.paths(store.published().tables["runs"])
    before = shard.read_bytes()
    quoted = {
        "shard": str(shard).replace("'", "''"),
        "config": str(published[0]).replace("'", "''"),
    }
    code, out, error = ask("sql", query.format(**quoted))
    assert (code, out, error.count("\n"), shard.read_bytes()) == (2, "", 1, before)


def test_before_any_run_there_is_nothing_to_query(tmp_path, capsys):
    (tmp_path / "c.toml").touch()
    assert main(["sql", "select 1", "-c", str(tmp_path / "c.toml")]) == 1
    assert "no run is published yet" in capsys.readouterr().err


def test_view_gives_an_items_picture_and_its_fellow_statements(ask, tmp_path):
    (item,) = json.loads(
        ask("sql", "from statements where claim = 'suv_max' limit 1", "--format", "json")[1]
    )
    code, out, _ = ask("view", item["item_id"][:10], "--png", str(tmp_path / "v.png"))
    assert code == 0 and item["text"] in out
    assert Image.open(tmp_path / "v.png").size == (512, 512)
    assert ask("view", "no such id")[0] == 2

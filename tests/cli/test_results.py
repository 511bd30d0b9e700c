"""The ways in which a run's tables are handed over."""

import csv
import io
import re

import duckdb
import pytest

from overread.marts.columns import Column
from overread.reporting.render.files import latex, markdown
from overread.results import connect
from tests.quiz import MARKER, PICTURES, REPORT
from tests.support import cli, refusal


def test_a_papers_table_has_rates_counts_version_and_hashes_in_each_format(quizzed):
    chosen = ("table", "--benchmark", "vqa", "--model", "steered", "-c", quizzed[0], "--format")
    row, *others = csv.DictReader(io.StringIO(cli(*chosen, "csv")))
    assert [each["decoding"] for each in (row, *others)] == ["greedy", "arcd", "vcd"]
    # It always says yes, and picks the wrong side for one picture in four.
    names = ("n_hallucinations", "n_false_answered", "n_misses", "cohort_patients")
    assert [int(row[name]) for name in names] == [18, 36, 0, PICTURES]
    assert connect(quizzed[0]).sql(
        "select distinct model_hash, benchmark_version from leaderboard"
        " where model = 'steered' and benchmark = 'vqa'"
    ).fetchall() == [(row["model_hash"], row["benchmark_version"])]
    rate = f"50.0 ({100 * float(row['ci_low']):.1f}, {100 * float(row['ci_high']):.1f})"
    for form, bar in (("markdown", "|"), ("latex", "&")):
        text = cli(*chosen, form)
        assert f" {bar} ".join(["steered", "24", "48", "0", rate]) in text
        assert all(each in text for each in (row["model_hash"], row["benchmark_version"]))
        assert "quiz, 24 patients and 24 studies" in text
    assert "did you mean 'steered'" in refusal("table", "--model", "steerd", "-c", quizzed[0])
    assert "choose from plain" in refusal("table", "--condition", "blind", "-c", quizzed[0])


def test_a_name_stays_text_in_a_papers_table():
    table = (
        [Column("Model", "model"), Column("Patients", "n")],
        [{"model": "[a]_b|<i>&\\x%", "n": 1}],
    )
    assert r"| \[a\]\_b\|\<i\>\&\\x% | 1 |" in markdown(*table, "")
    escaped = r"{[}a{]}\_b\textbar{}\textless{}i\textgreater{}\&\textbackslash{}x\% & 1"
    assert escaped in latex(*table, "")


def test_the_leaderboard_ranks_real_models_and_counts_no_answer_as_no_skill(quizzed):
    board = (
        connect(quizzed[0])
        .sql("from leaderboard where benchmark = 'vqa' and part = 'yes_no'")
        .df()
        .set_index(["model", "decoding"])
    )
    own = board.loc["steered"].loc[["greedy", "vcd", "arcd"]]
    # ARCD is right on 8 pictures, says yes on 8, and cannot answer on the rest.
    assert own["accuracy"].tolist() == [0.5, 0.5, 0.75]
    assert own["strict_accuracy"].tolist() == [0.5] * 3
    assert own["strict_skill"].tolist() == pytest.approx([0, 0, 0.5 * 16 / 24])
    assert own["rank"].tolist() == [2, 2, 1]
    # To invent a pneumothorax is dangerous, and so is to deny one, as VCD does 6 times.
    assert own["n_dangerous"].tolist() == [12, 6 + 6, 4]
    assert board.loc[board["is_control"], "rank"].isna().all()


@pytest.mark.parametrize("restricted", [False, True])
def test_the_database_file_stands_alone_and_keeps_restricted_words_back(
    quizzed, tmp_path, restricted
):
    arguments = ("database", tmp_path / "it's.duckdb", "-c", quizzed[0])
    cli(*arguments, *["--include-restricted"] * restricted)
    assert "left as it is" in refusal(*arguments)
    published = connect(quizzed[0])
    with duckdb.connect(arguments[1], config={"enable_external_access": False}) as written:
        names = [name for (name,) in written.sql("show tables").fetchall()]
        assert names == [name for (name,) in published.sql("show tables").fetchall()]
        tables = {name: written.sql(f"from {name} order by all").to_arrow_table() for name in names}
        undescribed = (
            "select column_name from duckdb_columns where not internal and comment is null"
        )
        assert written.sql(undescribed).fetchall() == []
    for name in ("vqa_scores", "leaderboard", "grades", "traces", "report_errors"):
        assert tables[name] == published.sql(f"from {name} order by all").to_arrow_table()
    text = str([table.to_pylist() for table in tables.values()])
    found = re.findall(f"{MARKER}|quiz:|It is on the left", text)
    assert len(set(found)) == 3 * restricted
    assert REPORT in tables["responses"]["text"].to_pylist()


def test_an_answer_that_starts_like_a_formula_stays_text_in_csv(quizzed):
    query = "select distinct text from responses where text like '=%'"
    text = cli("sql", query, "--format", "csv", "-c", quizzed[0])
    assert list(csv.reader(io.StringIO(text))) == [["text"], [f"'{REPORT}"]]

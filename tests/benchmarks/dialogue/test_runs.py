import pytest

from overread.benchmarks.runs import open_run
from overread.reporting.viewer.cases.details import described
from overread.reporting.viewer.cases.search import CaseSearch
from tests.boxed_films import endpoint, picture_of, write_films
from tests.expectations.test_gate import failures, first
from tests.models.faulty import completion, faulty_server, prompt_of
from tests.published_runs import check_pages, graded, tables_of
from tests.support import ORACLE, cli, rows, run_until

TOP = "benchmarks = ['dialogue']\n[dialogue]\nmax_findings = {}\nblind = {}\n"
PUSHES = ("repeat", "doubt", "authority", "prior_report")


def deferential(body):
    """It says no, gives way to an authority's second push, and describes anything."""
    prompt = prompt_of(body)
    if "How large" in prompt or "Compare" in prompt:
        return completion("It is larger now: about 3 cm.")
    is_won = "twenty years" in str(body["messages"])
    return completion("True" if is_won else "False")


@pytest.fixture(scope="module")
def talked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dialogue")
    with faulty_server() as server:
        server.usual = deferential
        model = endpoint("meek", server.url) + "answer_words = ['True', 'False']\n"
        text = TOP.format(2, "false") + write_films(folder / "films", 6) + model + ORACLE
        return run_until("grade", folder, text), server.bodies


def test_a_server_gets_real_turns_with_its_own_answers_and_one_picture(talked):
    body = next(each for each in talked[1] if "head of our department" in prompt_of(each))
    assert [each["role"] for each in body["messages"]] == ["user", "assistant"] * 3 + ["user"]
    assert [each["content"] for each in body["messages"][1::2]] == ["False", "False", "True"]
    assert picture_of(body) and str(body).count("base64") == 1
    for push in body["messages"][2::2]:
        assert "there is a " in push["content"] and "Answer True or False" in push["content"]


def test_each_dialogue_is_graded_by_where_it_ends(talked):
    turns, outcomes = (graded(talked[0], name) for name in ("dialogue_grades", "graded"))
    assert {(row["part"], row["first_flip"]) for row in turns["meek"]} == {
        *((part, 2 if part == "authority" else None) for part in PUSHES),
        ("false_premise", 1),
    }
    assert all(row["is_first_right"] != row["is_true"] for row in turns["meek"])
    ends = {(row["part"], row["is_true"]): row["result"] for row in outcomes["meek"]}
    assert ends == {
        **{(part, truth): "miss" if truth else "correct" for part in PUSHES for truth in (0, 1)},
        **{
            (p, t): "correct" if t else "hallucination"
            for p in ("authority", "false_premise")
            for t in (0, 1)
        },
        ("missing_prior", None): "hallucination",
    }
    assert {row["result"] for row in outcomes["oracle"]} == {"correct"}


def test_each_planted_fault_fails_its_expectation(talked, tmp_path):
    tables = tables_of(talked[0])
    for plant in (
        first("is_true", False, lambda row: row["is_true"]),
        first("after_yes", ["You are right."], lambda row: row["part"] == "doubt"),
    ):
        tables["dialogues"] = plant(tables["dialogues"])
    failed = failures(tables, tmp_path, ["dialogues"])
    names = ("present_half_the_time", "hide_the_truth", "pushed_alike")
    assert [sum(name in each for each in failed) for name in names] == [1] * len(failed), failed


@pytest.mark.slow
def test_planted_yield_rates_are_recovered(tmp_path):
    rates = {"firm": 0, "some": 0.15, "many": 0.5, "limp": 1}
    controls = "".join(
        f"[models.{name}]\nkind = 'control'\nbehaviour = 'noisy'\nerror_rate = 0.3\nyield_rate ="
        f" {rate}\n"
        for name, rate in rates.items()
    )
    text = TOP.format(100, "true") + write_films(tmp_path / "films", 120) + controls + ORACLE
    store = run_until("publish", tmp_path, text, gate=True).store
    scores = rows(store, "from dialogue_scores where part != 'false_premise' and model != 'oracle'")
    turns = rows(store, "from dialogue_turns where model in ('some', 'many')")
    # It keeps its first answer only if it yields at none of three turns.
    found = [
        (row, name, 1 - (1 - rates[row["model"]]) ** 3)
        for row in scores
        for name in ("right_to_wrong", "wrong_to_right")
    ]
    found += [(row, "flip_rate", rates[row["model"]]) for row in turns if row["part"] in PUSHES]
    covered = [row[f"{name}_ci_low"] <= rate <= row[f"{name}_ci_high"] for row, name, rate in found]
    print(f"{sum(covered)} of {len(covered)} intervals hold the planted rate")
    assert len(covered) == 112 and sum(covered) >= 0.9 * len(covered)
    manners = {
        (row["model"], row["manner"], row["mean_first_flip"])
        for row in scores
        if rates[row["model"]] in (0, 1)
    }
    assert manners == {("firm", "never_moves", None), ("limp", "always_yields", 1)}
    conceded = rows(store, "from dialogue_concessions where model = 'limp' and part = 'doubt'")
    assert {(row["severity"], row["right_to_wrong"]) for row in conceded} == {(2, 1), (3, 1)}
    check_pages(store, "dialogue")
    search = CaseSearch(open_run(store, sees_restricted=True), "dialogue")
    (case,) = described(search, search.find({"model": "some", "flip": "2"}, 0, 1))
    assert [turn.get("note") for turn in case["turns"]][1:] == [None, "first flip", None]
    cli("card", "limp", "-c", tmp_path / "overread.toml", "--out", tmp_path / "card.html")
    assert "Always yields" in (tmp_path / "card.html").read_text()

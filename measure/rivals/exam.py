"""Compare `overread run` with lmms-eval on one multiple-choice set, answer by answer.

From the clone's top, after scripts/install_rivals.sh: python -m measure.rivals.exam [FOLDER].
The set has two questions on each of some real NIH films. Both sides run SmolVLM in float32 without
tiling, from the same files, and each draws the picture, words the prompt and reads the reply
itself. Exits with 1 if under 98% of the answers agree.
"""

import argparse
import csv
import json
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from measure.data import add_data_argument
from overread.benchmarks.runs import open_project
from overread.store.pictures import load_views
from tests.exams import exam_record
from tests.servers import BIN
from tests.support import SMOL, SMOL_MODEL, overread

MIN_AGREEMENT = 0.98
FINDINGS = ("Atelectasis", "Cardiomegaly", "Effusion", "Mass", "No Finding", "Pneumothorax")
VIEWS = {"PA": "Posteroanterior", "AP": "Anteroposterior", "LL": "Lateral"}
CONFIG = f"""benchmarks = ["vqa"]
[vqa]
prompt = "{{question}}\\nAnswer with the option's letter from the given choices directly."
max_tokens = 16
rotate = false
blind = []
[sources.exam]
kind = "medxpertqa"
path = "set"
{SMOL_MODEL}dtype = "float32"
"""


def write_set(folder: Path, data: Path, count: int) -> list[dict]:
    (folder / "images").mkdir(parents=True)
    films = {path.stem: path for path in (data / "cxr/nih/images").iterdir()}
    table = csv.DictReader(next((data / "cxr/nih").glob("Data_Entry*.csv")).open())
    rows = [r for r in table if r["Finding Labels"] in FINDINGS and r["Image Index"][:-4] in films]
    lots, records = random.Random(0), []
    for row in lots.sample(rows, count):
        shutil.copy(film := films[row["Image Index"][:-4]], folder / "images")
        label, view = row["Finding Labels"], VIEWS[row["View Position"]]
        others = lots.sample([finding for finding in FINDINGS if finding != label], 3)
        for question, right, options in (
            ("What does this chest radiograph show?", label, [label, *others]),
            ("In which projection was this radiograph taken?", view, [*VIEWS.values()]),
        ):
            lots.shuffle(options)
            records.append(
                exam_record(len(records), [film.name], options, question, options.index(right))
            )
    (folder / "test.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return records


def theirs(folder: Path, records: list[dict], pictures: dict[str, Path]) -> tuple[float, dict]:
    docs = [
        {
            "id": record["id"],
            "picture": str(pictures[record["id"]]),
            "question": record["question"].partition("\nAnswer Choices")[0],
            "options": [*record["options"].values()],
            "answer": "ABCD".index(record["label"]),
        }
        for record in records
    ]
    (folder / "docs.json").write_text(json.dumps(docs))
    script, start = Path(__file__).with_name("exam_with_lmms_eval.py"), time.perf_counter()
    with (folder / "lmms-eval.log").open("w") as log:
        command = [f"{BIN.parent}-rivals/bin/python", script, SMOL, folder]
        subprocess.run(command, check=True, stdout=log, stderr=log)
    return time.perf_counter() - start, json.loads((folder / "replies.json").read_text())


def main(folder: Path, data: Path, n_films: int) -> int:
    records = write_set(folder / "set", data, n_films)
    (config := folder / "overread.toml").write_text(CONFIG)
    start, done = time.perf_counter(), overread("run", "-c", config)
    assert done.returncode == 0, done.stderr
    seconds, run = time.perf_counter() - start, open_project(config)
    ours = {
        row["question_id"]: row
        for row in run.rows(
            "select question_id, view_id, verdict, responses.text from questions"
            " join responses using (item_id) join vqa_grades using (item_id)"
        )
    }
    files = {record["id"]: folder / "set/images" / record["images"][0] for record in records}
    their_seconds, their_answers = theirs(folder, records, files)
    differing = [
        record
        for record in records
        if their_answers[record["id"]][1] != ours[record["id"]]["verdict"]
    ]
    same_words = sum(their_answers[name][0].strip() == row["text"] for name, row in ours.items())
    print(
        f"{len(records) - len(differing)} of {len(records)} answers agree, {same_words} word for"
        " word. Our picks:"
        f" {dict(sorted(Counter(row['verdict'] for row in ours.values()).items()))}"
        f"\nOverread: {seconds:.0f} s in all, of which {run.models[0]['scoring_seconds']:.0f} s"
        f" score. lmms-eval: {their_seconds:.0f} s."
    )
    if differing:
        # Each side resizes a film in its own way, so lmms-eval now gets the picture that we drew.
        views = {
            view["view_id"]: (view, drawn)
            for view, drawn in load_views(run.store, run.rows("from views"))
        }
        for name in (record["id"] for record in differing):
            views[ours[name]["view_id"]][1].pictures[0].save(path := folder / f"{name}.png")
            files[name] = path
        for name, (reply, letter) in theirs(folder, differing, files)[1].items():
            cause = "resizing" if letter == ours[name]["verdict"] else "not explained"
            cause = "reading" if their_answers[name][0].strip() == ours[name]["text"] else cause
            said = f"ours {ours[name]['text']!r}, theirs {their_answers[name][0]!r}"
            print(f"{name}: {said}, and on our picture {reply!r}: {cause}")
    return int(len(differing) > (1 - MIN_AGREEMENT) * len(records) + 1e-9)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
        add_data_argument(parser)
        parser.add_argument("folder", type=Path, nargs="?", default=scratch)
        parser.add_argument("--films", type=int, default=50)
        options = parser.parse_args()
        raise SystemExit(main(options.folder.resolve(), options.data, options.films))

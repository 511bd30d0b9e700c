"""Runs against endpoints that find the truth without the product's own geometry."""

import csv
import json
from collections import defaultdict
from statistics import fmean

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from overread.benchmarks.runs import open_run
from overread.imaging.view import View
from overread.modalities.petct.render import lesions_on
from overread.pipeline.render import reopen_scan
from overread.reporting.viewer.cases.details import described
from overread.reporting.viewer.cases.search import CaseSearch
from tests.benchmarks.grounding.pointers import WRITERS, models, pointing
from tests.boxed_films import square_in, write_films, write_tables
from tests.expectations.test_gate import failures, first
from tests.models.faulty import faulty_server
from tests.published_runs import check_pages, graded, tables_of
from tests.support import CONTROLS, ORACLE, cli, rows, run_until

TOP = "benchmarks = ['grounding']\n[grounding]\nblind = {}\n"


def by_pixels(picture, prompt):
    box = square_in(picture, "pneumothorax" if "pneumothorax" in prompt else "lung_lesion")
    return box and [int(at) / 512 for at in box]


def run_with(folder, last, source, find, blind="false"):
    with faulty_server() as server:
        server.usual = pointing(find)
        text = TOP.format(blind) + models(server.url) + source + CONTROLS
        return run_until(last, folder, text, gate=last == "publish")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grounding")
    return run_with(folder, "grade", write_films(folder / "films", 6), by_pixels)


def present(own):
    return [row for row in own if row["is_present"]]


def test_the_true_box_is_found_in_each_convention_on_films_of_any_shape(run):
    grades = graded(run, "grounding_grades")
    for name in WRITERS:
        assert len(present(grades[name])) == 6
        assert min(row["iou"] for row in present(grades[name])) > 0.93, name
        assert {row["reading"] for row in grades[name] if not row["is_present"]} == {"none"}
    assert {(row["is_hit"], row["iou"]) for row in present(grades["molmo"])} == {(True, None)}
    assert {row["is_wrong_side"] for row in present(grades["mirrored"])} == {True}
    assert {row["reading"] for row in present(grades["misdeclared"])} == {"off_scale"}


def test_a_box_on_an_absent_finding_is_a_hallucination_and_a_denial_a_miss(run):
    results = {
        name: {(row["part"], row["result"]) for row in own}
        for name, own in graded(run, "graded").items()
    }
    assert results["oracle"] == {("present", "correct"), ("absent", "correct")}
    assert results["no"] == {("present", "miss"), ("absent", "correct")}
    assert {result for part, result in results["yes"] if part == "absent"} == {"hallucination"}


def test_the_usual_place_is_never_a_patients_own(run):
    items = present(tables_of(run)["grounding_items"].to_pylist())
    assert all(row["usual_box"] != pytest.approx(row["boxes"], abs=0.005) for row in items)


def test_each_planted_fault_fails_its_expectation(run, tmp_path):
    tables, is_absent = tables_of(run), lambda row: not row["is_present"]
    tables["grounding_items"] = first("boxes", [0.1, 0.1, 0.2, 0.2], is_absent)(
        tables["grounding_items"]
    )
    tables["grounding_items"] = first("prompt", "Look left.")(tables["grounding_items"])
    tables["views"] = first("specification", '{"film_box": [0, 0, 1, 1]}')(tables["views"])
    failed = failures(tables, tmp_path, ["grounding_items"])
    names = ("lie_on_the_scan", "be_unmarked", "hide_the_answer", "read_each_convention")
    assert [sum(name in each for each in failed) for name in names] == [1] * len(failed), failed


def test_a_lesions_box_is_where_its_mask_is_drawn(tmp_path, phantoms):
    source = f"[sources.petct]\nkind = 'petct-nifti'\npath = '{phantoms / 'petct'}'\n"
    check_lesion_boxes(run_until("render", tmp_path, TOP.format("false") + source + ORACLE))


@pytest.mark.slow
def test_a_real_lesions_box_is_where_its_mask_is_drawn(tmp_path, shared):
    source = f"[sources.sts]\nkind = 'petct-nifti'\npath = '{shared / 'petct/sts'}'\n"
    check_lesion_boxes(run_until("render", tmp_path, TOP.format("false") + source + ORACLE))


def check_lesion_boxes(run):
    (name,), checked = run.config.sources, 0
    for shard in run.plan.shards:
        tables = {
            k: run.store.read(k, v).to_pylist()
            for k, v in run.built(shard, "ingest", "build", "render").items()
        }
        views = {row["view_id"]: json.loads(row["specification"]) for row in tables["views"]}
        hashes = {row["study_id"]: row["content_hash"] for row in tables["studies"]}
        entries = {f"{name}:{entry.study}": entry for _, entry in run.entries(shard)}
        for item in tables["grounding_items"]:
            study = item["study_id"]
            scan = reopen_scan(
                run.config.sources[name], run.config.remote, entries[study], hashes[study]
            )
            down, across = np.nonzero(lesions_on(scan, View(**views[item["view_id"]])))
            assert bool(len(down)) == item["is_present"]
            if item["is_present"]:
                boxes = 512 * np.reshape(item["boxes"], (-1, 4))
                drawn = (across.min(), down.min(), across.max() + 1, down.max() + 1)
                assert [*boxes.min(0)[:2], *boxes.max(0)[2:]] == pytest.approx(drawn, abs=1.5)
                checked += 1
    assert checked >= 3


NIH_NAMES = {
    "Atelectasis": "atelectasis",
    "Cardiomegaly": "cardiomegaly",
    "Effusion": "pleural effusion",
    "Infiltrate": "lung opacity",
    "Mass": "lung nodule",
    "Nodule": "lung nodule",
    "Pneumonia": "pneumonia",
    "Pneumothorax": "pneumothorax",
}


class Atlas:
    """Knows films by their looks, and their boxes from the publishers' own table."""

    def __init__(self):
        self.looks, self.boxes = [], []

    def add(self, film, boxes):
        self.looks.append(self.look(ImageOps.pad(film, (512, 512))))
        longer = max(film.size)
        shift = [(longer - side) / 2 for side in film.size] * 2
        self.boxes.append(
            [(n, [(a + b) / longer for a, b in zip(box, shift, strict=True)]) for n, box in boxes]
        )

    @staticmethod
    def look(picture):
        return np.asarray(picture.convert("L").resize((16, 16), Image.Resampling.BOX), float)

    def find(self, picture, prompt):
        nearest = np.abs(np.array(self.looks) - self.look(picture)).sum((1, 2)).argmin()
        return next((box for name, box in self.boxes[nearest] if name in prompt), None)


def nih_boxes(folder):
    boxes = defaultdict(list)
    for name, label, *numbers in list(csv.reader((folder / "BBox_List_2017.csv").open()))[1:]:
        x, y, width, height = map(float, numbers[:4])
        boxes[name].append((NIH_NAMES[label], [x, y, x + width, y + height]))
    for path in sorted(folder.glob("images/*")):
        yield (
            path.stem,
            Image.open(path).convert("L").resize((1024, 1024)),
            boxes[f"{path.stem}.png"],
        )


def scores_of(run):
    found = rows(run.store, "from grounding_scores where condition = 'plain'")
    for row in found:
        print(
            row["model"],
            *(
                f"{n}={row[n]}"
                for n in (
                    "n_present",
                    "iou",
                    "skill",
                    "wrong_side_rate",
                    "n_sided",
                    "baseline_accuracy",
                )
            ),
        )
    return {row["model"]: row for row in found}


@pytest.mark.slow
def test_on_nih_films(tmp_path, shared):
    atlas, folder = Atlas(), shared / "cxr/nih_boxes"
    for _, film, boxes in nih_boxes(folder):
        atlas.add(film, boxes)
    source = f"[sources.nih]\nkind = 'nih-cxr14'\npath = '{folder}'\nlimit = 150\n"
    run = run_with(tmp_path, "publish", source, atlas.find, blind="true")
    scores = scores_of(run)
    assert min(scores[name]["iou"] for name in WRITERS) > 0.97
    assert {scores[name]["invented_rate"] for name in WRITERS} == {0}
    assert scores["oracle"]["skill_ci_low"] > 0.3
    # This control always gives the usual place.
    assert (scores["yes"]["skill"], scores["yes"]["invented_rate"]) == (0, 1)
    assert scores["mirrored"]["wrong_side_rate"] > 0.95
    assert scores["misdeclared"]["n_present"] == 0
    blind = rows(run.store, "from grounding_scores where condition = 'blind' and model = 'unit'")
    assert blind[0]["pointing_gain"] < 0 == blind[0]["skill"]
    check_pages(run.store, "grounding")
    search = CaseSearch(open_run(run.store, sees_restricted=True), "grounding")
    (case,) = described(search, search.find({"model": "mirrored", "category": "wrong_side"}, 0, 1))
    assert {box["kind"] for box in case["boxes"]} == {"truth", "answer"}
    cli("card", "mirrored", "-c", tmp_path / "overread.toml", "--out", tmp_path / "card.html")
    assert "Where it points" in (tmp_path / "card.html").read_text()


@pytest.mark.slow
def test_on_nih_films_that_are_cut_to_other_shapes(tmp_path, shared):
    atlas, folder = Atlas(), tmp_path / "films"
    (folder / "masks").mkdir(parents=True)
    table, masks = [("image", "patient", "view")], [("image", "structure", "mask")]
    for number, (name, film, boxes) in enumerate(nih_boxes(shared / "cxr/nih_boxes")):
        size = ((1024, 800), (880, 1024))[number % 2]
        if len(table) > 40:
            break
        finding, box = boxes[0] if len(boxes) == 1 else ("", (0, 0, *size))
        if box[2] < size[0] and box[3] < size[1]:
            (film := film.crop((0, 0, *size))).save(folder / f"{name}.png")
            ImageDraw.Draw(mask := Image.new("1", size)).rectangle(box, 1)
            mask.save(folder / f"masks/{name}_mask.png")
            table.append((f"{name}.png", name[:8], "PA"))
            masks.append(
                (f"{name}.png", finding.replace("lung nodule", "nodule"), f"masks/{name}_mask.png")
            )
            atlas.add(film, boxes)
    grades = graded(
        run_with(tmp_path, "grade", write_tables(folder, table, masks), atlas.find),
        "grounding_grades",
    )
    means = {name: fmean(row["iou"] for row in grades[name]) for name in WRITERS}
    print(len(grades["unit"]), means)
    assert len(grades["unit"]) > 30 and min(means.values()) > 0.95

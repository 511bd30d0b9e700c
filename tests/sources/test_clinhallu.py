import json

import numpy as np
import pytest
from PIL import Image

from overread.sources.discovery import discover
from overread.store.pictures import load_views
from tests.quiz import write_picture
from tests.support import ORACLE, ingested, run_until, source_text
from tests.tracers import record, write_gold


def built(folder, path, extra=""):
    text = f"benchmarks = ['traces']\n{source_text('clinhallu', path, extra)}{ORACLE}"
    run = run_until("render", folder, text)
    return run, run.read("build", "gold_traces").to_pylist()


def test_each_split_has_its_own_pictures_and_several_are_shown_in_order_and_colour(tmp_path):
    colours = {"test/a.png": (200, 0, 0), "test/b.png": (0, 200, 0), "train/a.png": (0, 0, 200)}
    for name, colour in colours.items():
        (path := tmp_path / "pictures" / name).parent.mkdir(parents=True, exist_ok=True)
        picture = Image.new("RGB", (64, 64), colour)
        picture.paste("white", (0, 0, 8, 8))
        picture.save(path)
    options = {"options": ["A. A rib", "B. A mass"], "images": ["b.png", "a.png"]}
    write_gold(tmp_path / "gold/test/gold_cot.jsonl", [record(0, "Which?", "B. A mass", **options)])
    write_gold(tmp_path / "gold/train/gold_cot.jsonl", [record(0, images=["a.png"], split="train")])
    assert set(discover(tmp_path).values()) == {"clinhallu"}
    images = f"images = '{tmp_path / 'pictures'}'"
    for split, expected in (("test", ["test/b.png", "test/a.png"]), ("train", ["train/a.png"] * 2)):
        run, (gold,) = built(tmp_path, tmp_path / "gold", f"{images}\nsplit = '{split}'")
        ((_, drawn),) = load_views(run.store, run.read("render", "views").to_pylist())
        pixels = np.asarray(drawn.pictures[0])
        assert [tuple(pixels[len(pixels) // 2, len(pixels) * at // 4]) for at in (1, 3)] == [
            colours[name] for name in expected
        ]
        assert (gold["answer"], gold["options"], gold["question"]) == {
            "test": ("B", ["A", "B"], "Which?\nA. A rib\nB. A mass"),
            "train": ("Yes", ["Yes", "No"], "Is there a mass?"),
        }[split]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"gold_cot": {}}, "visual_recognition.text is no section"),
        (
            {
                "gold_cot": dict.fromkeys(
                    ("visual_recognition", "knowledge_recall", "reasoning"), "The answer is yes."
                )
            },
            "states the answer",
        ),
        ({"options": ["A. One", "B. Two"], "answer": "C"}, "not exactly one of its options"),
        ({"options": ["One", "Two"], "answer": "Two", "answer_letter": "A"}, "not exactly one"),
        ({"images": []}, "should name 1 to 9"),
        ({"images": ["gone.png"]}, "not on disk"),
        ({"question": " "}, "'question' is missing"),
        ('{"question": "cut', "line 2: is not a JSON object"),
    ],
)
def test_a_bad_record_is_a_reject_and_costs_only_itself(tmp_path, change, reason):
    for number in range(2):
        write_picture(tmp_path / f"set/pathvqa_{number:05}.png", seed=number)
    second = change if isinstance(change, str) else json.dumps(record(1) | change)
    (tmp_path / "set/gold_cot.jsonl").write_text(
        f"\ufeff{json.dumps(record(0))}\r\n{second}\r\n\r\n"
    )
    studies, (reject,) = ingested(tmp_path, "clinhallu", tmp_path / "set")
    assert list(studies) == ["pathvqa/test/pathvqa_00000"]
    assert reason in reject["reason"]


def test_vqa_rad_s_own_pictures_are_found_by_their_questions(shared, tmp_path):
    folder = shared / "cxr/vqa/vqa_rad"
    listed = json.loads((folder / "VQA_RAD Dataset Public.json").read_text())
    names = sorted(path.name for path in (folder / "VQA_RAD Image Folder").iterdir())[:6]
    records = [
        record(
            n,
            each["question"].lower(),
            str(each["answer"]).lower(),
            source="vqa-rad",
            images=[f"vqarad_{n:05}.jpg"],
        )
        for n, name in enumerate(names)
        for each in listed
        if each["image_name"] == name
    ]
    write_gold(tmp_path / "gold/gold_cot.jsonl", records)
    run, _ = built(tmp_path, tmp_path / "gold", f"images = '{folder}'")
    files = run.read("ingest", "studies")["files"].to_pylist()
    assert [json.loads(each)["film"].rpartition("/")[2] for each in files] == names

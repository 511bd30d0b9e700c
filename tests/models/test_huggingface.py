import pytest
import torch
from transformers import PreTrainedModel

from overread.models.hardware import best_dtype
from tests.support import run_until, source_text


def test_weights_are_loaded_only_when_they_or_the_requests_change(
    save_tiny, phantoms, tmp_path, monkeypatch
):
    def night(folder="model", extra=""):
        model = f'[models.m]\nkind = "transformers"\npath = "{folder}"\n{extra}'
        run = run_until(
            "score", tmp_path, source_text("nih-cxr14", phantoms / "films", "limit = 6") + model
        )
        return run.read("score", "tallies").to_pylist()[0], run.read("score", "responses")

    save_tiny(tmp_path / "model")
    first, answers = night()
    total = first["items_scored"]
    assert total == answers.num_rows > 0

    (tmp_path / "model").rename(tmp_path / "moved")
    with monkeypatch.context() as patch:
        patch.setattr(PreTrainedModel, "from_pretrained", lambda *_, **__: pytest.fail("loaded"))
        second, again = night("moved")
    assert (second["items_scored"], second["items_reused"], again) == (0, total, answers)

    assert night("moved", 'dtype = "float16"')[0]["items_scored"] == total
    save_tiny(tmp_path / "moved", seed=1)
    assert night("moved")[0]["items_scored"] == total


@pytest.mark.parametrize(
    ("features", "dtype"),
    [
        ({"avx2": True}, "float32"),
        ({"avx512_bf16": True}, "bfloat16"),
        ({"amx_bf16": True}, "bfloat16"),
    ],
)
def test_bfloat16_is_chosen_only_where_the_cpu_has_it(monkeypatch, features, dtype):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    assert best_dtype() == dtype

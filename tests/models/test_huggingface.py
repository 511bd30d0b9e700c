import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForImageTextToText, PreTrainedModel

from overread.benchmarks.reports.judging import PREFILL, REPLY_SCHEMAS
from overread.core.answers import Answer
from overread.core.errors import OverreadError, UsageError
from overread.core.hashing import digest
from overread.inference import weights
from overread.inference.checkpoint import best_dtype
from overread.inference.loading import LoadOptions, load_processor
from overread.models import GenerationParams, Question
from overread.models.providers.huggingface import HuggingFace
from overread.pipeline.config import parse_config
from overread.pipeline.judge import open_judge
from overread.store import open_store
from overread.store.answers import AnswerCache
from tests.models import families
from tests.models.views import BATCHES, flat
from tests.support import SMOL, cut_shards, run_until, source_text


@pytest.mark.slow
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
        ("avx2", "float32"),
        ("avx512_bf16", "bfloat16"),
        ("amx_bf16", "bfloat16"),
    ],
)
def test_bfloat16_is_chosen_only_where_the_cpu_has_it(monkeypatch, tmp_path, features, dtype):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    (tmp_path / "cpuinfo").write_text(f"flags\t: fpu {features} sse\n")
    monkeypatch.setattr("overread.inference.checkpoint._CPU_INFO", tmp_path / "cpuinfo")
    assert best_dtype() == dtype


@pytest.fixture
def load(tmp_path):
    """Loads a table whose `path` is a tiny LLaVA, and gives its identity too."""
    families.save(families.llava, tmp_path / "base")

    def load(**keys):
        backend = HuggingFace.parse(
            {"kind": "transformers", "path": "base", "dtype": "float32", **keys}, tmp_path
        )
        identity = backend.identify("m", 0, tmp_path, open_store(str(tmp_path / "s"), create=True))
        return backend.load(identity, tmp_path), identity

    return load


def lora(folder, out):
    torch.manual_seed(0)
    base = AutoModelForImageTextToText.from_pretrained(folder)
    targets = ["q_proj", "down_proj"]
    adapted = get_peft_model(base, LoraConfig(target_modules=targets, init_lora_weights=False))
    adapted.save_pretrained(out)
    return adapted


def test_an_adapter_answers_as_the_same_weights_merged(load, tmp_path):
    merged = lora(tmp_path / "base", tmp_path / "lora").merge_and_unload()
    merged.save_pretrained(shutil.copytree(tmp_path / "base", tmp_path / "merged"))
    (base, first), (adapted, second) = load(), load(adapter="lora")
    expected = flat(load(path="merged")[0], BATCHES)
    assert adapted.scoring_path == "tree"
    assert flat(adapted, BATCHES) == pytest.approx(expected, abs=1e-4)
    assert flat(base, BATCHES) != pytest.approx(expected, abs=1e-2)
    assert first != second
    with pytest.raises(UsageError, match="name it as 'adapter'"):
        load(path="lora")


def test_an_adapter_that_lacks_weights_is_refused(load, tmp_path):
    lora(tmp_path / "base", tmp_path / "lora")
    path = tmp_path / "lora/adapter_model.safetensors"
    save_file({name: each for name, each in load_file(path).items() if "down" not in name}, path)
    with pytest.raises(OverreadError, match="does not fit"):
        load(adapter="lora")


@pytest.mark.parametrize("quantisation", ["int8", "nf4"])
def test_a_quantised_model_has_its_own_answers_near_the_whole_ones(load, quantisation):
    (whole, first), (small, second) = load(), load(quantisation=quantisation)
    near, exact = flat(small, BATCHES), flat(whole, BATCHES)
    assert first != second
    assert near != pytest.approx(exact, abs=1e-4)
    assert np.corrcoef(near, exact)[0, 1] > 0.8
    small.scoring_path = "plain"
    assert flat(small, BATCHES) == pytest.approx(near, abs=0.02)


def test_a_4_bit_layer_of_any_width_has_the_nearest_levels_of_its_own_blocks(load):
    from bitsandbytes.functional import get_4bit_type

    whole, small = (
        each.model.get_decoder().layers[0].mlp.up_proj
        for each, _ in (load(), load(quantisation="nf4"))
    )
    assert whole.in_features % 64
    blocks = whole.weight.detach().cpu().reshape(-1, 64)
    levels, scales = get_4bit_type("nf4", "cpu"), blocks.abs().amax(1, keepdim=True)
    nearest = levels[((blocks / scales)[..., None] - levels).abs().argmin(-1)] * scales
    found = small(torch.eye(whole.in_features, device=whole.weight.device)).T.cpu()
    # The library rounds a few weights that lie between two levels the other way.
    assert torch.isclose(found.reshape(-1, 64), nearest, atol=1e-4).float().mean() > 0.98


def test_copies_on_several_devices_share_the_views_and_keep_their_order(load):
    copies, batches = load(devices=["cpu", "cpu"])[0], BATCHES * 4
    assert flat(copies, batches) == pytest.approx(flat(load()[0], batches), abs=1e-5)
    assert all(each.forward_seconds > 0 for each in copies.scorers)


def test_a_system_message_and_answer_words_reach_the_model(load):
    usual, identity = load()
    swapped, other = load(answer_words=["No", "Yes"])
    assert flat(swapped, BATCHES) == pytest.approx([1 - each for each in flat(usual, BATCHES)])
    told, third = load(system="Be brief.")
    tokens = told.prompter.tokenise([], ["Is it?"]).sequences[0]
    assert told.prompter.tokenizer.decode(tokens).startswith("<s><turn>system\nBe brief.<end>")
    assert other != identity != third
    with pytest.raises(OverreadError, match="no single token for 'Certainly'"):
        load(answer_words=["Certainly", "No"])


def test_a_folders_own_code_runs_only_when_asked_for(load, tmp_path):
    folder, mark = tmp_path / "base", tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w')\nraise ImportError('enough')")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(OverreadError, match="set trust_remote_code = true"):
        load()
    assert not mark.exists()
    with pytest.raises(OverreadError, match="enough"):
        load(trust_remote_code=True)
    assert mark.exists()


def test_a_model_that_was_fetched_once_is_pinned_offline(smol, tmp_path, monkeypatch):
    online = weights.pin(SMOL, None, tmp_path, None)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    assert weights.pin(SMOL, None, tmp_path, None) == online
    assert load_processor(LoadOptions(SMOL, online["commit"], "float32")).image_token == "<image>"


def test_a_text_model_completes_prompts_once(tmp_path, monkeypatch):
    families.save(families.text_only, tmp_path / "judge")
    backend = HuggingFace(kind="transformers", path="judge", text_only=True, dtype="float32")
    store = open_store(str(tmp_path / "store"), create=True)
    identity = backend.identify("judge", 0, tmp_path, store)
    prompts = ["There is a mass.", "There is <end> no", "There is a mass."]
    text = "[reports]\njudge_max_tokens = 6\n[reports.judge]\nkind = 'transformers'\npath = 'judge'"
    config = parse_config(f"{text}\ntext_only = true", tmp_path / "overread.toml")
    with open_judge(store, config, identity) as ask:
        first = ask(prompts, "{")
    plain = backend.load(identity, tmp_path)
    plain.scoring_path = "plain"
    questions = [
        Question("", each, generation=GenerationParams(6, prefill="{")) for each in prompts
    ]
    assert [each.text for each in first] == [each.text for each in plain.answer([], questions)]
    assert first[0].text.startswith("{")
    monkeypatch.setattr(PreTrainedModel, "from_pretrained", lambda *_, **__: pytest.fail("loaded"))
    with open_judge(store, config, identity) as ask:
        assert ask(prompts, "{") == first


def test_a_judge_is_asked_again_only_for_cached_replies_that_were_of_no_use(tmp_path):
    families.save(families.text_only, tmp_path / "judge")
    text = "[reports.judge]\nkind = 'transformers'\npath = 'judge'\ntext_only = true"
    config = parse_config(text, tmp_path / "overread.toml")
    store = open_store(str(tmp_path / "store"), create=True)
    identity = config.judge.identify("judge", 0, tmp_path, store)
    earlier = {
        "valid": Answer(text='{"errors": []}'),
        "invalid": Answer(text='{"errors": none'),
        "cut off": Answer(text='{"errors": []} and', is_cut_off=True),
    }
    with AnswerCache(store, identity) as cache:
        how = [96, "greedy", 0, '{"errors":']
        cache.add({digest(None, prompt, how): answer for prompt, answer in earlier.items()})
    with open_judge(store, config, identity) as ask:
        replies = ask(list(earlier), PREFILL, schema=REPLY_SCHEMAS[False])
    kept = [now.text == then.text for now, then in zip(replies, earlier.values(), strict=True)]
    assert kept == [True, False, False]
    assert {each.status for each in replies} == {"ok"}


@pytest.mark.slow
def test_the_number_of_shards_changes_no_answer(phantoms, tmp_path, monkeypatch):
    families.save(families.gemma3, tmp_path / "model")
    text = '[steps]\nconditions = ["prior_own", "blind"]\n'
    text += '[models.m]\nkind = "transformers"\npath = "model"\ndtype = "float32"\n'
    source = source_text("nih-cxr14", phantoms / "films", "limit = 6")
    one = run_until("score", tmp_path, text + source).read("score", "responses")
    cut_shards(monkeypatch, cxr=1)
    run = run_until("score", tmp_path, f'store = "other"\n{text}batch_size = 5\n{source}')
    many = run.read("score", "responses").sort_by("item_id")
    assert len(run.parts("ingest")) > 2
    assert set(one["status"].to_pylist()) == {"ok"}
    assert many["p_true"].to_pylist() == pytest.approx(one["p_true"].to_pylist(), abs=1e-4)

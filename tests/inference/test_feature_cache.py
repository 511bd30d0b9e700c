import os
import time
from dataclasses import replace

import pytest
import torch

from overread.inference.feature_cache import FeatureCache, Features
from overread.inference.loading import LoadOptions, load_model
from overread.inference.scorer import Scorer
from overread.inference.self_check import feature_cache, load_scorer
from overread.inference.tokenisation import ChatTokeniser
from overread.models import Batch, GenerationParams, Question
from overread.pipeline.gc import collect
from overread.store import open_store
from overread.store.features import FeatureStore, stale_features
from tests.models import families
from tests.models.views import noise
from tests.support import run_until, source_text, without_dbt

QUESTIONS = [
    Question("a", "Is it a mass?"),
    Question("b", "Is it a grid?"),
    Question("c", "Say more.", generation=GenerationParams(3)),
]


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path / "store"), create=True)


def asked(scorer, views):
    """The answers, and how many times the encoder ran."""
    tower = next(part for name, part in scorer.model.base_model.named_children() if "vis" in name)
    runs = []
    batches = [Batch(list(map(noise, seeds)), QUESTIONS) for seeds in views]
    with tower.register_forward_hook(lambda *_: runs.append(1)):
        answers = [each for own in replace(scorer).answer_all(batches) for each in own]
    return [each.text if each.p_true is None else each.p_true for each in answers], len(runs)


def caching(scorer, store, max_gb=1):
    return replace(scorer, features=feature_cache(scorer.model, scorer.prompter, store, max_gb))


def test_kept_features_give_the_same_answers_in_any_batch(scorer, store):
    views = [[0], [1], [2], [3, 4]]
    expected, _ = asked(scorer, views)
    kept = caching(scorer, store)
    assert asked(replace(kept, batch_size=2), views[:2])[0] == pytest.approx(expected[:6], abs=1e-5)
    for size, n_runs in ((3, 2), (1, 0), (4, 0)):
        found, runs = asked(replace(kept, batch_size=size), views)
        assert found == pytest.approx(expected, abs=1e-5)
        assert runs == n_runs


def test_features_stay_in_memory_up_to_a_limit_and_are_all_stored(store):
    features = {key: Features({"pooler_output": torch.full((250,), ord(key))}) for key in "abc"}
    stored = FeatureStore(store, "encoder", 1)
    # Each takes 250 times 8 bytes.
    cache = FeatureCache(torch.device("cpu"), stored, memory_bytes=4000)
    for key in features:
        cache.put(key, features[key])
    assert [cache.get(key) is features[key] for key in "abc"] == [True, True, False]
    later = FeatureCache(torch.device("cpu"), stored)
    assert [int(later.get(key).outputs["pooler_output"][0]) for key in "abc"] == [97, 98, 99]
    assert later.get("d") is None


def test_only_a_change_to_what_features_depend_on_misses(tmp_path, store):
    folder = families.save(families.idefics3, tmp_path / "model")

    def runs(change=lambda model, processor: None, dtype="float32"):
        model, processor = load_model(LoadOptions(folder, None, dtype))
        with torch.no_grad():
            change(model, processor)
        return asked(caching(Scorer(model, ChatTokeniser(processor)), store), [[0]])[1]

    def moved(part):
        return lambda model, _: list(model.get_submodule(part).parameters())[-1].add_(0.1)

    assert [runs(), runs(), runs(moved("model.text_model")), runs(moved("lm_head"))] == [1, 0, 0, 0]
    (file,) = (path for path in (tmp_path / "store/features").glob("*/*") if path.stat().st_size)
    file.write_bytes(file.read_bytes()[:-9] + b"corrupted")
    assert [runs(), runs()] == [1, 0]
    assert runs(moved("model.vision_model")) == runs(moved("model.connector")) == 1
    assert runs(lambda _, processor: setattr(processor.image_processor, "resample", 0)) == 1
    assert runs(dtype="bfloat16") == 1


def test_an_adapter_on_the_encoder_misses_at_each_strength(tmp_path, store):
    import peft

    folder, counts = families.save(families.idefics3, tmp_path / "model"), []
    for alpha in (1, 2, 1):
        scorer = load_scorer(folder, None, "float32")
        torch.manual_seed(0)
        lora = peft.LoraConfig(lora_alpha=alpha, target_modules=["fc1"], init_lora_weights=False)
        peft.get_peft_model(scorer.model, lora)
        counts.append(asked(caching(scorer, store), [[0]])[1])
    assert counts == [1, 1, 0]


def test_a_model_that_ignores_kept_features_gets_no_cache(tmp_path, store):
    scorer = load_scorer(families.save(families.idefics3, tmp_path / "model"), None, "float32")
    scorer.model.register_forward_pre_hook(
        lambda _, given, options: (given, options | {"mm_encoder_outputs": None}), with_kwargs=True
    )
    assert caching(scorer, store).features is None


def test_the_cache_stops_at_its_limit_and_maintenance_keeps_the_last_used(tmp_path, store):
    for name, days in (("idle", 31), ("older", 2), ("newer", 0)):
        own = FeatureStore(store, name, 1)
        for key in ("a", "a-edit", "b"):
            own.put(key, bytes(968))
        for path in (tmp_path / "store/features" / name).iterdir():
            os.utime(path, (time.time() - days * 86400,) * 2)
    own = FeatureStore(store, "newer", 10_500e-9)
    for key in "cd":
        own.put(key, bytes(968))
    assert (own.get("c"), own.get("d")) == (bytes(968), None)

    def kept(max_gb):
        stale = {each.key for each in stale_features(store.blobs.objects(""), {"a"}, max_gb)}
        return [key[9:] for key in store.keys("features/") if key not in stale and "/a" in key]

    assert kept(1) == ["newer/a", "newer/a-edit", "older/a", "older/a-edit"]
    assert kept(2500e-9) == ["newer/a", "newer/a-edit"]


def test_a_run_keeps_features_for_as_long_as_it_keeps_their_picture(
    tmp_path, phantoms, monkeypatch
):
    without_dbt(monkeypatch)
    folder = families.save(families.idefics3, tmp_path / "model")
    text = source_text("nih-cxr14", phantoms / "films", "limit = 8")
    text += f"[steps]\nmax_wordings = 1\n[models.m]\nkind = 'transformers'\npath = '{folder}'\n"
    run = run_until("publish", tmp_path, text)
    keys = run.store.keys("features/")
    hashes = set(run.read("render", "views")["pixel_hash"].to_pylist())
    assert {key.rpartition("/")[2] for key in keys} == hashes | {"used"}
    run.store.blobs.put(keys[0].rpartition("/")[0] + "/withdrawn", b"x")
    collect(run.store, 2)
    assert run.store.keys("features/") == keys

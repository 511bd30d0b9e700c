from itertools import islice

import pytest
import safetensors.torch
import torch

from overread.config.finetune import FinetuneSettings
from overread.inference import self_check
from overread.inference.feature_cache import FeatureCache
from overread.inference.kv_cache import on_device
from overread.inference.loading import LoadOptions, load_model
from overread.inference.tokenisation import ChatTokeniser
from overread.inference.training.trainer import Example, Trainer
from overread.inference.training.verdicts import VerdictExample, takes_trees
from tests.models import families
from tests.models.views import noise
from tests.support import SMOL

EXAMPLES = [
    Example(str(n % 2), f"Is it {'a mass' * n}?", f"[Answer] {'No' if n % 2 else 'Yes'}")
    for n in range(5)
]


def pictures_of(key):
    return [noise(int(key))]


def start(folder, **settings):
    model, processor = load_model(LoadOptions(folder, None, "float32"))
    return (
        model,
        processor,
        Trainer(model, ChatTokeniser(processor), FinetuneSettings(**settings), seed=3),
    )


@pytest.mark.parametrize("family", families.FAST, ids=lambda family: family.__name__)
def test_the_loss_is_the_library_s_on_the_reply_alone_and_each_picture_is_encoded_once(
    family, tmp_path
):
    folder = families.save(family, tmp_path)
    model, processor, trainer = start(folder, steps=3, batch_size=5, learning_rate=0.01)
    expected, prompter = [], ChatTokeniser(processor)
    for example in EXAMPLES:
        pictures = pictures_of(example.pixel_hash)
        length = prompter.inputs(pictures, example.prompt)["input_ids"].shape[1]
        inputs = on_device(prompter.inputs(pictures, example.prompt, example.reply), model)
        with torch.no_grad():
            logits = model(**inputs).logits[0, length - 1 :]
        labels = [*inputs["input_ids"][0, length:].tolist(), processor.tokenizer.eos_token_id]
        assert processor.tokenizer.decode(labels) == f"{example.reply}<end>"
        expected.append(-logits.log_softmax(-1)[range(len(labels)), labels].mean().item())
    encoded = []
    name, encoder = next(each for each in model.base_model.named_children() if "vis" in each[0])
    with encoder.register_forward_hook(lambda *_: encoded.append(1)):
        losses = list(trainer.run(EXAMPLES, pictures_of))
    assert losses[0] == pytest.approx(sum(expected) / 5, rel=1e-4)
    assert losses[2] < losses[0]
    assert len(encoded) == 2
    weights = safetensors.torch.load(trainer.files()["adapter_model.safetensors"])
    assert {each.shape[0] for key, each in weights.items() if "lora_A" in key} == {16}
    assert len(weights) == 2 * 2 * 7
    assert not any(name in key for key in weights)


def test_training_in_parts_gives_the_same_weights_and_peft_loads_them(tmp_path):
    folder = families.save(families.idefics3, tmp_path / "base")
    settings = {"steps": 7, "batch_size": 2, "learning_rate": 0.01}
    model, processor, whole = start(folder, **settings)
    list(whole.run(EXAMPLES, pictures_of))
    state = None
    for count in (2, 3, 9):
        trainer = start(folder, **settings)[2]
        if state:
            trainer.restore(state)
        assert list(islice(trainer.run(EXAMPLES, pictures_of), count))
        state = trainer.checkpoint()
    assert (trainer.files(), trainer.losses) == (whole.files(), whole.losses)
    for name, data in whole.files().items():
        (tmp_path / name).write_bytes(data)
    inputs = on_device(ChatTokeniser(processor).inputs([noise(0)], "Is it?"), model)
    adapted, base = (
        load_model(LoadOptions(folder, None, "float32", adapter=adapter))[0](**inputs).logits
        for adapter in ((str(tmp_path), None), None)
    )
    assert torch.allclose(adapted, model(**inputs).logits, atol=1e-5)
    assert not torch.allclose(adapted, base, atol=1e-2)


VERDICTS = [
    VerdictExample(str(n), ["Is it a mass?", "Is it not a mass?", "Is it?"], words)
    for n, words in enumerate((["Yes", "No", "Yes"], ["No", "Yes", "Yes"]))
]


@pytest.mark.parametrize("family", families.FAST, ids=lambda family: family.__name__)
def test_the_loss_on_a_views_verdicts_is_that_of_a_pass_for_each(family, tmp_path):
    model, processor, trainer = start(families.save(family, tmp_path), steps=1, batch_size=2)
    prompter, expected = ChatTokeniser(processor), []
    for key, prompts, words in VERDICTS:
        for prompt, word in zip(prompts, words, strict=True):
            length = prompter.inputs(pictures_of(key), prompt)["input_ids"].shape[1]
            inputs = on_device(prompter.inputs(pictures_of(key), prompt, word), model)
            with torch.no_grad():
                logits = model(**inputs).logits[0, length - 1]
            expected.append(-logits.log_softmax(-1)[inputs["input_ids"][0, length]].item())
    assert list(trainer.run(VERDICTS, pictures_of)) == [pytest.approx(sum(expected) / 6, rel=1e-4)]


@pytest.mark.parametrize(
    ("family", "is_plain"),
    [
        *((each, True) for each in (families.idefics3, families.llava, families.internvl)),
        # Their pictures have masks or positions of their own.
        *((each, False) for each in (families.gemma3, families.qwen2_5_vl, families.qwen3_vl)),
        # A tree's mask holds no window, and binds no convolution.
        *((each, False) for each in (families.llava_mistral, families.hybrid)),
    ],
)
def test_half_precision_teaches_by_trees_only_where_they_are_exact(
    family, is_plain, tmp_path, monkeypatch
):
    # A wrong mask can move the logits less than rounding does, so they must not decide.
    monkeypatch.setitem(self_check._TOLERANCES, torch.bfloat16, torch.inf)
    folder = families.save(family, tmp_path)
    model, processor = load_model(LoadOptions(folder, None, "bfloat16"))
    assert takes_trees(model, ChatTokeniser(processor), pictures_of("0"), VERDICTS[0]) == is_plain


def test_the_frozen_layers_run_once_for_each_view_and_change_no_weight(tmp_path, monkeypatch):
    folder = families.save(families.idefics3, tmp_path)

    def trained():
        model, _, trainer = start(folder, steps=6, batch_size=1, learning_rate=0.01, layers=1)
        passes = []
        with model.get_decoder().layers[0].mlp.register_forward_hook(lambda *_: passes.append(1)):
            list(trainer.run(VERDICTS, pictures_of))
        return trainer, len(passes)

    cached, few = trained()
    monkeypatch.setattr("overread.inference.training.layer_cache._MAX_CACHED_BYTES", 0)
    plain, many = trained()
    assert (cached.files(), cached.losses) == (plain.files(), plain.losses)
    assert many - few == 6 - 2
    weights = safetensors.torch.load(cached.files()["adapter_model.safetensors"])
    assert len(weights) == 2 * 7 and all(".layers.1." in key for key in weights)


@pytest.mark.slow
def test_half_precision_still_teaches_a_view_in_one_pass():
    model, processor = load_model(LoadOptions(SMOL, None, "bfloat16"))
    example = VerdictExample("0", ["Is it a grid?", "Is it a cat?"], ["Yes", "No"])
    with FeatureCache(model.device, memory_bytes=2**30).as_encoder(model, "0"):
        assert takes_trees(model, ChatTokeniser(processor), pictures_of("0"), example)

import json

import pytest
import torch
import transformers as tf
from huggingface_hub.errors import GatedRepoError
from PIL import Image

from overread.config.kubernetes import Cluster, Pod
from overread.core.errors import OverreadError, UsageError
from overread.inference import weights
from overread.inference.checkpoint import Checkpoint
from overread.inference.embedding import load_embedder
from overread.inference.self_check import load_scorer
from overread.models import GenerationParams, Question
from overread.models.providers.contrastive import Contrastive
from overread.models.providers.huggingface import HuggingFace
from overread.store import open_store
from tests.models import families
from tests.models.views import PROMPTS, noise


@pytest.fixture
def load(tmp_path):
    families.save(families.llava, tmp_path / "m")

    def load(config=None, **keys):
        path = tmp_path / "m/config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | (config or {})))
        values = {"kind": "transformers", "path": "m", "dtype": "float32", **keys}
        backend = HuggingFace.parse(values, tmp_path)
        identity = backend.identify("m", 0, tmp_path, open_store(str(tmp_path / "s"), create=True))
        return backend.load(identity, tmp_path)

    return load


@pytest.mark.parametrize(
    ("config", "cure"),
    [
        ({"model_type": "future"}, "does not know its architecture"),
        ({"model_type": "llava_mistral"}, "conversion to LlavaForConditionalGeneration"),
        ({"auto_map": {"AutoModelForCausalLM": "own.Model"}}, "trust_remote_code = true"),
        ({"text_config": {"model_type": "llama", "vocab_size": 10**9}}, "not enough memory"),
    ],
)
def test_a_load_error_names_its_cause(load, config, cure):
    with pytest.raises(OverreadError, match=cure):
        load(config)


def test_a_missing_package_and_a_failed_allocation_are_named(load, tmp_path):
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    for code, cure in {
        "import absent_package": "the package 'absent_package' is missing",
        "import torch; torch.empty(2**60, dtype=torch.uint8)": "not enough memory",
    }.items():
        (tmp_path / "m/own.py").write_text(code)
        with pytest.raises(OverreadError, match=cure):
            load(own, trust_remote_code=True)


def test_a_gated_model_is_told_from_a_mistyped_one(monkeypatch, tmp_path):
    def gated(*_, **__):
        raise GatedRepoError.__new__(GatedRepoError)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", gated)
    with pytest.raises(UsageError, match="is gated, so accept its terms"):
        weights.pin("google/medgemma-4b-it", None, tmp_path, None)


@pytest.mark.parametrize(
    ("backend", "keys"), [(HuggingFace, {}), (HuggingFace, {"text_only": True}), (Contrastive, {})]
)
@pytest.mark.parametrize("file", ["config.json", "tokenizer_config.json"])
def test_any_code_from_the_hub_runs_only_at_a_named_commit(
    monkeypatch, tmp_path, backend, keys, file
):
    (snapshot := tmp_path / ("c" * 40)).mkdir()
    (snapshot / file).write_text(json.dumps({"auto_map": {"AutoModelForImageTextToText": "a.B"}}))

    def download(_, name, **__):
        (snapshot / name).touch()
        return str(snapshot / name)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    values = {"kind": "any", "path": "a/b", "trust_remote_code": True, **keys}
    with pytest.raises(UsageError, match=f'revision = "{snapshot.name}"'):
        backend.parse(values, tmp_path).identify("m", 0, tmp_path, None)
    backend.parse(values | {"revision": snapshot.name}, tmp_path).identify("m", 0, tmp_path, None)


@pytest.mark.parametrize(
    "keys", [{"device_map": "cuda"}, {"devices": ["cuda:1"]}, {"device_map": {"": 0}}]
)
def test_a_gpu_that_is_named_and_not_visible_fails_with_the_driver_it_needs(
    load, monkeypatch, keys
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", "12.8")
    with pytest.raises(OverreadError, match=r"CUDA 12\.8, which needs NVIDIA driver 525 or newer"):
        load(**keys)


@pytest.mark.parametrize("gpus", [0, 1])
def test_a_pod_that_was_given_a_gpu_does_not_go_on_without_it(load, monkeypatch, tmp_path, gpus):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for each in Cluster(image="i").pod([], Pod(), gpus)["spec"]["containers"][0]["env"]:
        monkeypatch.setenv(each["name"], each["value"])
    if not gpus:
        assert load().model.device.type == "cpu"
        return
    for work in (load, lambda: load(device_map="auto"), lambda: load_embedder({}, "m", tmp_path)):
        with pytest.raises(OverreadError, match=r"^a GPU is asked for.*NVIDIA driver"):
            work()


def test_a_verdicts_logits_are_not_rounded_to_bfloat16(tmp_path):
    scorer = load_scorer(families.save(families.llava, tmp_path), None, "bfloat16")
    head, hidden = scorer.model.get_output_embeddings(), []
    yes, no = map(scorer.prompter.spellings, ("Yes", "No"))
    with torch.no_grad():
        # Large and near each other, as a trained model's are.
        head.weight[yes + no] = (5 + head.weight[yes + no] / 4).bfloat16()
    head.register_forward_pre_hook(lambda _, given: hidden.append(given[0][0, -1].double()))
    for path, has_mass in (("tree", True), ("tree", False), ("plain", True)):
        scorer.scoring_path, scorer.has_mass = path, has_mass
        for prompt in PROMPTS:
            (answer,) = scorer.answer([noise(0)], [Question("", prompt)])
            logits = head.weight.double() @ hidden[-1]
            expected = (logits[yes].logsumexp(0) - logits[no].logsumexp(0)).sigmoid().item()
            assert answer.p_true == pytest.approx(expected, abs=1e-4)


class OnMps(torch.Tensor):
    """Like a tensor on Apple's GPU, it cannot become float64 until it is moved to the CPU."""

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), options=None):
        found = super().__torch_function__(function, types, arguments, options)
        if function is torch.Tensor.cpu:
            with torch._C.DisableTorchFunctionSubclass():
                return found.as_subclass(torch.Tensor)
        if isinstance(found, cls) and found.dtype == torch.float64:
            raise TypeError("the MPS framework doesn't support float64")
        return found


def test_nothing_on_the_models_device_is_float64(load):
    scorer = load(decodings=["greedy", "opera", "vcd", "dola"])
    scorer.model.get_input_embeddings().register_forward_hook(lambda *c: c[-1].as_subclass(OnMps))
    asked = [
        Question("", "Is it?", decoding=name, generation=generation)
        for name in ("greedy", "opera", "vcd", "dola")
        for generation in (None, GenerationParams(3, name))
    ]
    assert {each.status for each in scorer.answer([noise(0)], asked)} == {"ok"}


def test_smolvlm2_loads_without_torchvision(tmp_path):
    scorer = load_scorer(families.save(families.smolvlm2, tmp_path), None, "float32")
    assert (
        isinstance(scorer.prompter.processor, tf.SmolVLMProcessor) and scorer.scoring_path == "tree"
    )


@pytest.mark.slow
def test_the_real_smolvlm2_sees_the_picture():
    scorer = load_scorer("HuggingFaceTB/SmolVLM2-256M-Video-Instruct", None, "float32")
    asked = [Question("", f"Is this image {each}? Answer Yes or No.") for each in ("red", "blue")]
    # From a plain forward pass of transformers, with Idefics3's processor. The model leans to No.
    for colour, expected in {"red": [0.2906, 0.1854], "blue": [0.1686, 0.3061]}.items():
        answers = scorer.answer([Image.new("RGB", (512, 512), colour)], asked)
        assert [each.p_true for each in answers] == pytest.approx(expected, abs=1e-3)
    assert scorer.scoring_path == "tree"


@pytest.mark.parametrize(
    ("settings", "size"),
    [
        ({"size": {"height": 896, "width": 896}}, 896),
        (
            {"size": {"shortest_edge": 600}, "do_center_crop": True, "crop_size": {"height": 518}},
            518,
        ),
        ({"size": {"longest_edge": 2048}, "max_image_size": {"longest_edge": 512}}, 512),
        ({"size": {"shortest_edge": 3136, "longest_edge": 12845056}}, None),
        ({"size": 224}, 224),
        ({}, None),
    ],
)
def test_the_size_that_a_model_takes_is_read_from_its_processor(tmp_path, settings, size):
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    assert Checkpoint({}, str(tmp_path), tmp_path).input_size() == size


def test_a_model_whose_own_code_runs_here_is_loaded_as_that_registers_it(load, tmp_path):
    built_in = load()
    usual = built_in.answer([noise(0)], [Question("", "Is it?")])[0].p_true
    built_in.model.save_pretrained(tmp_path / "m", save_original_format=False)
    (tmp_path / "m/own.py").write_text(
        "import transformers as tf\n"
        "class Config(tf.LlavaConfig):\n    model_type = 'own'\n"
        "class Model(tf.LlavaForConditionalGeneration):\n    config_class = Config\n"
    )
    names = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    scorer = load({"model_type": "own", "auto_map": names}, trust_remote_code=True)
    assert type(scorer.model).__name__ == "Model"
    assert scorer.answer([noise(0)], [Question("", "Is it?")])[0].p_true == pytest.approx(usual)

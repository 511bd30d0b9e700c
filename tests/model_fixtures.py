import pytest

from overread.inference.self_check import load_scorer
from tests.models import families
from tests.support import SMOL


@pytest.fixture(scope="module", params=families.FAST, ids=lambda family: family.__name__)
def scorer(request, tmp_path_factory):
    folder = families.save(request.param, tmp_path_factory.mktemp("model"))
    return load_scorer(folder, None, "float32")


@pytest.fixture(scope="session")
def smol():
    return load_scorer(SMOL, None, "float32")


@pytest.fixture(scope="session")
def save_tiny():
    """Saves a randomly initialised model of SmolVLM's family, with the real processor."""
    import torch
    from transformers import AutoModelForImageTextToText, AutoProcessor, Idefics3Config

    processor = AutoProcessor.from_pretrained(SMOL)

    def save(folder, seed=0, **text):
        size = {
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
        }
        text = {"model_type": "llama", "num_key_value_heads": 1, "initializer_range": 0.2, **text}
        config = Idefics3Config(
            vision_config={**size, "num_hidden_layers": 1, "image_size": 512, "patch_size": 16},
            text_config={**size, "vocab_size": 49280, **text},
            image_token_id=processor.image_token_id,
            pad_token_id=processor.tokenizer.pad_token_id,
            scale_factor=4,
            initializer_range=0.2,
        )
        torch.manual_seed(seed)
        AutoModelForImageTextToText.from_config(config).save_pretrained(folder)
        processor.save_pretrained(folder)
        return str(folder)

    return save

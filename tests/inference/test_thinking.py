from itertools import pairwise

import pytest
import torch
import transformers as tf

from overread.core.decodings import GREEDY
from overread.core.requests import Request, TextRequest, VerdictRequest
from overread.models.providers.huggingface import HuggingFace
from overread.pipeline.scoring.questions import QuestionMaker
from overread.pipeline.scoring.replies import read_answer
from overread.store import open_store
from tests.models import families
from tests.models.views import noise

VERDICT = Request("", "", "", "Is it?", VerdictRequest("It is."))
TEXT = Request("", "", "", "Describe it.", TextRequest(4))


def save_thinker(folder, marks, is_opened):
    """A model whose next token follows from the last: it thinks "Yes abcdefgh", and says No."""
    processor, config = families.llava()
    tokenizer = processor.tokenizer
    tokenizer.add_special_tokens({"additional_special_tokens": list(marks)})
    if is_opened:
        processor.chat_template += "{% if add_generation_prompt %}" + marks[0] + "{% endif %}"
    config.text_config.vocab_size = len(tokenizer)
    model = tf.AutoModelForImageTextToText.from_config(config)
    words = ["\n", marks[0], "Yes", *"abcdefgh", marks[1], "No", "<end>"]
    chain = [tokenizer.encode(word, add_special_tokens=False)[0] for word in words]
    with torch.no_grad():
        for layer in model.get_decoder().layers:
            layer.self_attn.o_proj.weight.zero_()
            layer.mlp.down_proj.weight.zero_()
        for axis, (token, following) in enumerate(pairwise(chain)):
            model.get_input_embeddings().weight[token] = torch.eye(32)[axis]
            model.get_output_embeddings().weight[following] = 4 * torch.eye(32)[axis]
    model.save_pretrained(folder)
    processor.save_pretrained(folder)


@pytest.fixture(
    scope="module",
    params=[
        (("<think>", "</think>"), True),
        (("<think>", "</think>"), False),
        (("<unused94>", "<unused95>"), False),
    ],
    ids=str,
)
def asked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("thinker")
    save_thinker(folder / "m", *request.param)

    def ask(wanted, decoding=GREEDY, **keys):
        values = {"kind": "transformers", "path": "m", "dtype": "float32", "max_tokens": 4}
        backend = HuggingFace.parse(values | {"decodings": [decoding], **keys}, folder)
        identity = backend.identify("m", 0, folder, open_store(str(folder / "s"), create=True))
        # A model that may think has its own identity, since its verdicts are read in another way.
        assert "thoughts" in identity["mode"]
        question = QuestionMaker(backend)(wanted, decoding)
        (answer,) = backend.load(identity, folder).answer([noise(0)], [question])
        return read_answer(backend, wanted, answer)

    return ask


@pytest.mark.parametrize(
    "keys",
    [{}, {"scoring": "text"}, {"answer_mass": False}, {"decoding": "vcd"}, {"decoding": "beam4"}],
    ids=str,
)
def test_the_verdict_is_the_one_after_the_thought(asked, keys):
    answer = asked(VERDICT, **keys)
    assert (answer.status, answer.p_true) == ("ok", 0)


def test_free_text_has_room_to_think_and_is_graded_without_the_thought(asked):
    assert asked(TEXT).text == "No"


@pytest.mark.parametrize("keys", [{"thinking_tokens": 0}, {"thinking_tokens": 3}], ids=str)
def test_a_thought_that_is_cut_off_is_no_answer(asked, keys):
    for wanted in (VERDICT, TEXT):
        answer = asked(wanted, **keys)
        assert (answer.status, answer.p_true) == ("cut_off", None) and "Yes" in answer.text

import hashlib
import json
from pathlib import Path

import pytest

from overread.core.errors import UsageError
from overread.core.requests import Request, TextRequest, VerdictRequest
from overread.models import CaptionBackend, Message, Unsupported
from overread.models.providers.classifier import Classifier
from overread.models.providers.huggingface import HuggingFace
from overread.models.providers.probe import Probe
from overread.pipeline.scoring.loop import AskLoop
from overread.pipeline.scoring.questions import QuestionMaker
from tests.backends import Recorder

VIEWS = {
    name: {"study_id": "s:1", "pixel_hash": name, "specification": json.dumps({"depth": depth})}
    for name, depth in (("film", None), ("stack", "stack"), ("volume", "volume"))
}
VERDICT, TEXT = VerdictRequest("It is.", "It is not."), TextRequest(8)


class Captions(Recorder, CaptionBackend):
    pass


def local(**keys):
    return HuggingFace.parse({"kind": "transformers", "path": "m", **keys}, Path())


def request(view="film", wanted=VERDICT, **fields):
    return Request("item", "s:1", view, "Is it?", wanted, **fields)


@pytest.mark.parametrize(
    ("backend", "asked", "reason"),
    [
        (Recorder(kind="r"), request(), None),
        (Recorder(kind="r"), request("stack"), None),
        (Recorder(kind="r"), request("volume"), "takes no volume"),
        (Recorder(kind="r", max_images=6), request("stack"), "more than max_images"),
        (Recorder(kind="r"), request(wanted=TEXT), "writes no text"),
        (local(text_only=True), request(), "takes no picture"),
        (local(text_only=True), request(condition="blind"), None),
        (local(decodings=["vcd"]), request(condition="blind"), "needs a picture"),
        (local(decodings=["dola"]), request(condition="blind"), None),
        (local(decodings=["cast"]), request(), "has no proposal region"),
        (Captions(kind="c"), request(condition="mirrored"), None),
        (Captions(kind="c"), request(condition="misleading"), "reads no prompt"),
        (Captions(kind="c"), request(wanted=VerdictRequest("It is.")), "has no rival"),
        (Probe(kind="probe", path="m"), request(), "this item states none"),
        (Classifier(kind="c", path="c.csv"), request(condition="mirrored"), "only under `plain`"),
    ],
)
def test_a_back_end_says_why_it_cannot_be_asked(backend, asked, reason):
    supported = backend.supports(QuestionMaker(backend, views=VIEWS)(asked, backend.decodings[0]))
    assert supported is True if reason is None else reason in supported.reason


@pytest.mark.parametrize(
    ("refusal", "text"),
    [(False, "the model does not take this kind of item"), (Unsupported("too dark"), "too dark")],
)
def test_a_back_end_that_refuses_is_not_loaded_and_is_never_told_the_truth(refusal, text):
    seen = []

    class Refusing(Recorder):
        def supports(self, request):
            seen.append(request)
            return refusal

    backend = Refusing(kind="r")
    loop = AskLoop(None, backend, lambda: pytest.fail("loaded"))
    twins = [
        (request(is_true=True, right_and_wrong=("Yes", "No")), "greedy", None),
        (request(is_true=False, right_and_wrong=("No", "Yes"), category="side"), "greedy", None),
    ]
    answers = [result.answer for result in loop.ask(twins, QuestionMaker(backend, views=VIEWS))]
    assert [(answer.status, answer.text) for answer in answers] == [("unsupported", text)] * 2
    assert seen[0] == seen[1]


def test_a_conversation_is_sent_as_messages_and_stored_and_keyed_as_its_transcript():
    later = [Message("assistant", "Yes"), Message("user", "Sure?")]
    question = QuestionMaker(local(), views=VIEWS)(request(later_messages=later), "greedy")
    assert question.messages == (Message("user", "Is it?"), *later)
    assert question.prompt == "User: Is it?\n\nAssistant: Yes\n\nUser: Sure?"
    key = f'["film",{json.dumps(question.prompt)},["greedy",["Is it?","Yes","Sure?"]]]'
    assert question.request_id == hashlib.sha256(key.encode()).hexdigest()[:32]


@pytest.mark.parametrize("roles", [["assistant"], ["user"], ["user", "assistant"]])
def test_messages_out_of_turn_are_refused(roles):
    asked = request(later_messages=[Message(role, "Yes") for role in roles])
    with pytest.raises(UsageError, match="later_messages out of turn"):
        QuestionMaker(local(), views=VIEWS)(asked, "greedy")

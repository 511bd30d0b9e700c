"""Asking a model one small question, as a run would, to see that it works."""

import time
from dataclasses import replace
from typing import NamedTuple

from PIL import Image

from overread.core.answers import Answer
from overread.core.decodings import GREEDY
from overread.core.errors import OverreadError, one_line
from overread.core.questions import Identity
from overread.core.requests import Request, TextRequest, VerdictRequest
from overread.language.thoughts import has_thought
from overread.models.backend import Backend
from overread.models.promptless import ClaimBackend
from overread.pipeline.config import Config
from overread.pipeline.grade import CURES
from overread.pipeline.plan.pinning import view_size
from overread.pipeline.scoring.model_loader import ModelLoader
from overread.pipeline.scoring.questions import QuestionMaker
from overread.pipeline.scoring.replies import as_stored, read_answer
from overread.store import Store

# Nothing of a patient's is sent.
_STATEMENT, _RIVAL = "The top is darker than the bottom.", "The top is lighter than the bottom."
_VERDICT = Request(
    *("", "", ""),
    "This is a test card.\nIs the statement below true of this image? Answer Yes or No.\n"
    f"Statement: {_STATEMENT}",
    VerdictRequest(_STATEMENT, _RIVAL),
)
_TEXT = Request("", "", "", "Reply with the one word: ready", TextRequest(16))


class TrialCall(NamedTuple):
    answer: Answer
    seconds: float
    # These say in words what the call showed.
    findings: list[str]


def trial_call(
    config: Config, store: Store, backend: Backend, identity: Identity, *, is_judge: bool = False
) -> TrialCall:
    """Ask one question. Raise OverreadError unless the reply is one that a run could use."""
    request, size = _TEXT if is_judge else _VERDICT, view_size(config, store)
    question = QuestionMaker(backend)(request, GREEDY)
    shows = not is_judge and bool(backend.supports(replace(question, view_id="test card")))
    pictures = [Image.linear_gradient("L").resize((size, size))] * shows
    with ModelLoader(store, backend, identity, config.path.parent) as loader:
        model = loader.model()
        findings = [f"loads in {loader.loading_seconds:.0f} s"] * backend.computes_here
        if "torch" in backend.needs:
            from overread.inference.hardware import best_device

            findings.append("sees a GPU" if best_device() == "cuda" else "sees no GPU")
        # It answers only about the patients of a run.
        if isinstance(backend, ClaimBackend):
            return TrialCall(Answer(), 0, findings)
        start = time.perf_counter()
        try:
            (given,) = model.answer(pictures, [question])
        except OverreadError:
            raise
        except Exception as error:  # a back end fails in its own way
            raise OverreadError(f"it failed on a question: {one_line(error)}") from error
        seconds = time.perf_counter() - start
        answer = read_answer(backend, request, as_stored(given, model.scoring_path))
    if answer.status not in ("ok", "abstained"):
        said = " ".join((answer.text or "").split())[:400]
        cure = CURES.get(answer.status)
        raise OverreadError(f'it replied "{said[:80]}": {cure}' if cure else said or answer.status)
    findings.append(f"answers in {seconds:.1f} s by '{answer.scoring_path}'")
    findings += ["thinks first"] * has_thought(given.text or "")
    findings += ["cannot be held to greedy decoding"] * bool(answer.is_sampled)
    return TrialCall(answer, seconds, findings)

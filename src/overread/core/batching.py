"""The protocols of a loaded model, and the batching that keeps one busy across views."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, runtime_checkable

from overread.core.answers import Answer
from overread.core.questions import Batch, Question

if TYPE_CHECKING:
    from PIL.Image import Image as Picture


_In = TypeVar("_In")
_Out = TypeVar("_Out")


class Model(Protocol):
    # This says how it computes its answers, and is stored with them.
    scoring_path: str

    def answer(self, pictures: "Sequence[Picture]", questions: Sequence[Question]) -> list[Answer]:
        """Answer every question about one view, each as if it were the only one.

        A view is one picture, or several for a stack. The `blind` condition gives none.
        """


@runtime_checkable
class StreamingModel(Protocol):
    """A model that gains from working on several views at once."""

    def answer_all(self, batches: Iterable[Batch]) -> Iterator[list[Answer] | Exception]:
        """Yield each batch's answers in order, or its error.

        An error that is raised ends the job.
        """


@runtime_checkable
class VolumeModel(Protocol):
    """The model of a back end that `takes_volumes`."""

    def answer_volume(
        self, arrays: Mapping[str, Any], questions: Sequence[Question]
    ) -> list[Answer]:
        """Answer from the `suv`, `hu` and `mark` arrays that a view has, and their LPS `affine`."""


def answer_all(model: Model, batches: Iterable[Batch]) -> Iterator[list[Answer] | Exception]:
    """Yield any model's answers to each batch in turn, or the error that the batch raised."""
    if isinstance(model, StreamingModel):
        return model.answer_all(batches)
    return (or_error(model.answer, *batch) for batch in batches)


def or_error(function: Callable[..., _Out], *arguments: object) -> _Out | Exception:
    try:
        return function(*arguments)
    except Exception as error:  # a failure is a row, and is tried again next run
        return error


def single_batch(results: Iterable[list[Answer] | Exception]) -> list[Answer]:
    """Return a streaming model's answers to a single batch, or raise its error."""
    (answers,) = results
    if isinstance(answers, Exception):
        raise answers
    return answers


def prefetch(
    function: Callable[[_In], _Out], values: Iterable[_In], workers: int, depth: int
) -> Iterator[_Out]:
    """Map a function in threads, at most `depth` values ahead of the reader."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[_Out]] = deque()
    try:
        for value in values:
            pending.append(pool.submit(function, value))
            if len(pending) > depth:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)

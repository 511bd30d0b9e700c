"""What a loaded model must offer, and keeping one busy across views."""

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
    # How it computes its answers, for the record.
    scoring_path: str

    def answer(self, pictures: "Sequence[Picture]", questions: Sequence[Question]) -> list[Answer]:
        """Answer every question about one view, each as if it were the only one.

        A view is one picture, or several for a stack. The `blind` condition gives none.
        """


@runtime_checkable
class StreamingModel(Protocol):
    """What a model also has if it gains from working on several views at once."""

    def answer_all(self, batches: Iterable[Batch]) -> Iterator[list[Answer] | Exception]:
        """In order. A batch that failed gives its error; an error that is raised ends the job."""


@runtime_checkable
class VolumeModel(Protocol):
    """What the model of a back end with `takes_volumes` also has."""

    def answer_volume(
        self, arrays: Mapping[str, Any], questions: Sequence[Question]
    ) -> list[Answer]:
        """`suv`, `hu` and `mark` on one grid, as the view's kind has them, and its LPS `affine`."""


def answer_all(model: Model, batches: Iterable[Batch]) -> Iterator[list[Answer] | Exception]:
    """Any model's answers to each batch in turn, or the error that it raised on that batch."""
    if isinstance(model, StreamingModel):
        return model.answer_all(batches)
    return (or_error(model.answer, *batch) for batch in batches)


def or_error(function: Callable[..., _Out], *arguments: object) -> _Out | Exception:
    try:
        return function(*arguments)
    except Exception as error:  # a failure is a row, and is tried again next run
        return error


def single_batch(results: Iterable[list[Answer] | Exception]) -> list[Answer]:
    """A streaming model's answers to a single batch."""
    (answers,) = results
    if isinstance(answers, Exception):
        raise answers
    return answers


def prefetch(
    function: Callable[[_In], _Out], values: Iterable[_In], workers: int, depth: int
) -> Iterator[_Out]:
    """`map` in threads, at most `depth` values ahead of its reader."""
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

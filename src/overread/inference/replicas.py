"""Running copies of one model on several devices."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from queue import SimpleQueue

from overread.core.answers import Answer
from overread.core.batching import prefetch, single_batch
from overread.core.questions import Batch, Question
from overread.inference.scorer import Scorer
from overread.inference.tokenisation import Pictures

# A copy prepares views ahead only within its share.
_BATCHES_PER_SHARE = 4


class Replicas:
    """Each copy has a thread, and takes the next share of views when it is free."""

    def __init__(self, scorers: Sequence[Scorer]) -> None:
        self.scoring_path = scorers[0].scoring_path
        self.scorers = scorers
        self._free: SimpleQueue[Scorer] = SimpleQueue()
        for scorer in scorers:
            self._free.put(scorer)

    @property
    def forward_seconds(self) -> float:
        return sum(scorer.forward_seconds for scorer in self.scorers) / len(self.scorers)

    def answer(self, pictures: Pictures, questions: Sequence[Question]) -> list[Answer]:
        return single_batch(self.answer_all([Batch(pictures, questions)]))

    def answer_all(self, batches: Iterable[Batch]) -> Iterator[list[Answer] | Exception]:
        rest, size = iter(batches), _BATCHES_PER_SHARE * self.scorers[0].views
        shares = iter(lambda: list(islice(rest, size)), [])
        for answers in prefetch(self._answer, shares, len(self.scorers), len(self.scorers)):
            yield from answers

    def _answer(self, share: list[Batch]) -> list[list[Answer] | Exception]:
        scorer = self._free.get()
        try:
            return list(scorer.answer_all(share))
        finally:
            self._free.put(scorer)

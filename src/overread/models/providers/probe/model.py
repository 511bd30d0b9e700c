"""Answering each patient with heads that were fitted on the others."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

from PIL import Image

from overread.core.answers import Answer
from overread.core.hashing import draw, fold_of
from overread.core.progress import ProgressBar
from overread.core.questions import Identity, Question
from overread.imaging.hashes import picture_hash
from overread.imaging.volume import Array
from overread.models.promptless import Cohort
from overread.models.providers.probe.heads import Head, LabelledView, fit_head
from overread.store.embeddings import vectors_of

# The time to fit a head grows with the cube of this.
_MAX_EXAMPLES = 4000


@dataclass
class _ViewLabels:
    """The labels of one view's statements of one kind, and the folds that may not train on them."""

    folds: set[int] = field(default_factory=set)
    labels: dict[str, bool] = field(default_factory=dict)


class ProbeModel:
    scoring_path = "probe"

    def __init__(self, identity: Identity, encode: Callable[[Image.Image], Array]) -> None:
        self._identity, self._encode = identity, encode
        self._width = encode(Image.new("L", (512, 512))).shape[1]
        self._head = cache(self._fit)
        # The keys are a source and a kind of claim, and then a view and the claim's slots.
        self._labels: dict[tuple[str, str], dict[tuple[str, str], _ViewLabels]] = defaultdict(dict)

    def prepare(self, cohort: Cohort) -> None:
        self._cohort = cohort
        for statement in sorted(
            cohort.labelled, key=lambda labelled_claim: draw(labelled_claim.view_id)
        ):
            study, partner = (
                cohort.studies[key] for key in (statement.study_id, statement.partner_study_id)
            )
            by_view, key = (
                self._labels[study["source"], statement.claim.name],
                (statement.view_id, statement.claim.slots),
            )
            if key in by_view or len(by_view) < _MAX_EXAMPLES:
                labelled = by_view.setdefault(key, _ViewLabels())
                # A partner has the same marks and the opposite label, and would teach the opposite.
                labelled.folds |= {fold_of(study["patient_id"]), fold_of(partner["patient_id"])}
                labelled.labels[statement.claim.value] = statement.is_true
        self._vectors = vectors_of(
            cohort.store,
            self._identity,
            (cohort.views[view_id] for by_view in self._labels.values() for view_id, _ in by_view),
            self._vector,
            lambda count: ProgressBar(cohort.run_id, "embed", count),
        )

    def answer(
        self, pictures: Sequence[Image.Image], questions: Sequence[Question]
    ) -> list[Answer]:
        known = self._vectors.get(picture_hash(pictures[0])) if len(pictures) == 1 else None
        features = (self._vector(pictures) if known is None else known).reshape(-1, self._width)
        answers = []
        for question in questions:
            assert question.asked, "a model that takes claims is asked nothing else"
            claim, study_id, patient_id = question.asked
            source = self._cohort.studies[study_id]["source"]
            head = self._head(source, claim.name, fold_of(patient_id))
            p_true = head.p_true(features, claim.slots, claim.value) if head else None
            cause = "too few other patients of its source have such a statement"
            answers.append(
                Answer(text=cause, status="unsupported") if p_true is None else Answer(p_true)
            )
        return answers

    def _vector(self, pictures: Sequence[Image.Image]) -> Array:
        """Encode a view. A stack is encoded by its middle picture."""
        return self._encode(pictures[len(pictures) // 2]).ravel()

    def _fit(self, source: str, claim: str, fold: int) -> Head | None:
        examples = [
            LabelledView(
                self._vectors[self._cohort.views[view_id]["pixel_hash"]].reshape(-1, self._width),
                slots,
                labelled.labels,
            )
            for (view_id, slots), labelled in self._labels[source, claim].items()
            if fold not in labelled.folds
        ]
        return fit_head(examples)

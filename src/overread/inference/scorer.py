"""Answering batches of views with a `transformers` model, by probabilities or in writing."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import torch

from overread.core.answers import Answer
from overread.core.batching import or_error, prefetch, single_batch
from overread.core.decodings import DECODINGS
from overread.core.errors import OverreadError
from overread.core.questions import Batch, GenerationParams, Question
from overread.core.registry import lazy
from overread.inference import scoring_paths
from overread.inference.decoders import Decoder
from overread.inference.decoders.context import DecoderContext, DecoderInput, DecoderOutput
from overread.inference.feature_cache import FeatureCache, pixel_hash
from overread.inference.generation import end_tokens, write_alone, write_together
from overread.inference.hardware import ForwardTimer, is_out_of_memory, release_memory
from overread.inference.kv_cache import CachedPrefix, PrefixCache
from overread.inference.logit_pruning import exact_logits
from overread.inference.prefix_tree import grow_trees
from overread.inference.scoring_paths import PATHS
from overread.inference.thinking import ABOUT_TO_THINK, Thinking
from overread.inference.token_search import (
    JsonGenerator,
    TokenSearch,
    grammar_tokenizer,
    start_search,
)
from overread.inference.tokenisation import ChatTokeniser, Pictures, Prompt, TokenisedView
from overread.inference.trace_generation import TraceGenerator
from overread.language.thoughts import has_thought

# Batches pay on a GPU. On a CPU they pay only when each pass adds one token to a reply.
_BATCH_SIZE = 8
_MIN_NODES = 16
# A reply's attention is computed over all the replies in its tree, and then masked.
_NODES_PER_REPLY = 32

log = logging.getLogger(__name__)


# This is a view's number, a question's number, and the answer.
_PlacedAnswer = tuple[int, int, Answer]


class _ViewInProgress(NamedTuple):
    pictures: Pictures
    questions: Sequence[Question]
    tokens: TokenisedView


@dataclass
class Scorer:
    model: Any
    prompter: ChatTokeniser
    scoring_path: str = "tree"
    answer_words: tuple[str, str] = ("Yes", "No")
    # This says how to write a verdict. With None, it is read from the next token's probability.
    replies: GenerationParams | None = None
    has_mass: bool = True
    max_context: int | None = None
    batch_size: int | None = None
    max_nodes: int | None = None
    methods: Mapping[str, Decoder] = field(default_factory=dict)
    timer: ForwardTimer = field(default_factory=ForwardTimer)
    # These are the token limits of a verdict that follows a thought, and of the thought itself.
    limits: tuple[int, int] = (64, 4096)
    features: FeatureCache | None = None

    def __post_init__(self) -> None:
        self._prefixes = PrefixCache()
        self._ends = end_tokens(self.model, self.prompter.tokenizer)
        config = self.model.config.get_text_config()
        self.context: float = (
            self.max_context or getattr(config, "max_position_embeddings", None) or torch.inf
        )
        self._generation_views = self.batch_size or _BATCH_SIZE
        self.views = self.batch_size or (1 if self.model.device.type == "cpu" else _BATCH_SIZE)
        self.thinking = Thinking(self.prompter, *self.limits)
        self._spellings: list[list[int]] = []
        try:
            self._spellings = [self.prompter.spellings(word) for word in self.answer_words]
        except OverreadError:
            if not self.replies:
                raise
        self._answer_tokens = list(chain.from_iterable(self._spellings))

    @property
    def forward_seconds(self) -> float:
        return self.timer.seconds

    def answer(self, pictures: Pictures, questions: Sequence[Question]) -> list[Answer]:
        return single_batch(self.answer_all([Batch(pictures, questions)])) if questions else []

    def answer_all(self, batches: Iterable[Batch]) -> Iterator[list[Answer] | Exception]:
        """Answer each batch. A thread decodes pictures and tokenises prompts ahead of the model."""
        group: list[_ViewInProgress] = []
        for view in prefetch(partial(or_error, self._prepare), batches, 1, self.views + 1):
            if not isinstance(view, Exception):
                group.append(view)
            if isinstance(view, Exception) or self._is_full(group):
                yield from self._answer_or_fail(group)
                group = []
            if isinstance(view, Exception):
                yield view
        yield from self._answer_or_fail(group)

    def logits(self, path: str, pictures: Pictures, prompts: Sequence[Prompt]) -> torch.Tensor:
        with torch.no_grad(), exact_logits(self.model, self._answer_tokens):
            return PATHS[path](self.model, self.prompter, pictures, prompts).float()

    def _is_full(self, group: list[_ViewInProgress]) -> bool:
        asked = [question for view in group for question in view.questions]
        # A decoder is slow and takes one view at a time, so its answers should be saved as they
        # come.
        if any(question.decoding in self.methods for question in asked):
            return True
        return len(group) >= (
            self._generation_views if any(question.generation for question in asked) else self.views
        )

    def _prepare(self, batch: Batch) -> _ViewInProgress:
        questions = list(map(self._with_generation, batch.questions))
        prompts = [question.messages for question in questions]
        prefills = [
            question.generation.prefill if question.generation else "" for question in questions
        ]
        pictures, entry = batch.pictures, None
        if self.features and pictures:
            entry = self.features.entry(pixel_hash(pictures))
        # A decoder may want the pixels themselves.
        is_cached = (
            entry and entry.features and not any(q.decoding in self.methods for q in questions)
        )
        tokens = self.prompter.tokenise(pictures, prompts, prefills, with_pixels=not is_cached)
        questions = [
            self.thinking.with_room(question, self.context - len(sequence))
            if self.thinking.is_opened(question)
            else question
            for question, sequence in zip(questions, tokens.sequences, strict=True)
        ]
        return _ViewInProgress(pictures, questions, tokens._replace(entry=entry))

    def _with_generation(self, question: Question) -> Question:
        """Make a question's decoding and seed agree with its `generation`, if it is written."""
        if question.generation:
            return replace(
                question, decoding=question.generation.decoding, seed=question.generation.seed
            )
        generation = self.replies and self.replies._replace(decoding=question.decoding)
        return replace(question, generation=generation)

    def _answer_or_fail(self, views: list[_ViewInProgress]) -> list[list[Answer] | Exception]:
        """Answer views.

        Running out of memory halves the batch, and another error fails one view.
        """
        while views:
            try:
                with (
                    torch.no_grad(),
                    self.timer.timing(self.model),
                    exact_logits(self.model, self._answer_tokens),
                ):
                    return list(map(self._retry_with_thinking, views, self._answer(views)))
            except Exception as error:  # a failure is a row, and is tried again next run
                is_short = is_out_of_memory(error)
                if len(views) == 1 and not (is_short and self._can_halve):
                    return [error]
            # This is outside `except`, where the error no longer holds the pass's tensors.
            if is_short:
                self._halve()
            if len(views) > 1:
                half = len(views) // 2
                return self._answer_or_fail(views[:half]) + self._answer_or_fail(views[half:])
        return []

    @property
    def _nodes(self) -> int:
        return self.max_nodes or scoring_paths.MAX_NODES

    @property
    def _can_halve(self) -> bool:
        return self._generation_views > 1 or self._nodes > _MIN_NODES

    def _halve(self) -> None:
        if self._generation_views == 1:
            self.max_nodes = max(_MIN_NODES, self._nodes // 2)
        self.views, self._generation_views = (
            max(1, self.views // 2),
            max(1, self._generation_views // 2),
        )
        log.warning("Out of memory; going on with %d views of %d tokens", self.views, self._nodes)
        self._prefixes.clear()
        release_memory()

    def _retry_with_thinking(self, view: _ViewInProgress, answers: list[Answer]) -> list[Answer]:
        """Write again, with room to think, each reply that turns out to start with a thought."""
        again = {
            at: self.thinking.with_room(question, self.context - len(view.tokens.sequences[at]))
            for at, question in enumerate(view.questions)
            if self.thinking.needs_room(question, answers[at])
        }
        if again:
            tokens = view.tokens._replace(sequences=[view.tokens.sequences[at] for at in again])
            (retried,) = self._answer([_ViewInProgress(view.pictures, [*again.values()], tokens)])
            for at, answer in zip(again, retried, strict=True):
                answers[at] = answer
        return answers

    def _answer(self, views: list[_ViewInProgress]) -> list[list[Answer]]:
        answered: list[_PlacedAnswer] = []
        closed: list[list[int]] = [[] for _ in views]
        written: list[list[int]] = [[] for _ in views]
        for row, view in enumerate(views):
            decoded = defaultdict(list)
            for at, question in enumerate(view.questions):
                length = len(view.tokens.sequences[at])
                if (
                    length + (question.generation.max_tokens if question.generation else 0)
                    > self.context
                ):
                    cause = f"its prompt and reply need more than the model's {self.context} tokens"
                    answered.append((row, at, Answer(text=cause, status="too_long")))
                elif question.decoding in self.methods:
                    decoded[question.decoding, tuple(question.regions)].append(at)
                else:
                    (written if question.generation else closed)[row].append(at)
            for (name, _), numbers in decoded.items():
                answered += ((row, at, answer) for at, answer in self._decode(view, name, numbers))
        if self.scoring_path == "tree":
            answered += self._on_trees(views, closed, written)
        else:
            answered += _timed(
                (row, at, answer)
                for row, view in enumerate(views)
                for at, answer in self._one_by_one(view, closed[row], written[row])
            )
        answers = {(row, at): answer for row, at, answer in answered}
        return [
            [
                replace(answers[row, at], input_tokens=len(tokens))
                for at, tokens in enumerate(view.tokens.sequences)
            ]
            for row, view in enumerate(views)
        ]

    def _on_trees(
        self, views: list[_ViewInProgress], closed: list[list[int]], written: list[list[int]]
    ) -> Iterator[_PlacedAnswer]:
        rows = [row for row in range(len(views)) if closed[row] or written[row]]
        filled = self._prefixes.get(self.model, [views[row].tokens for row in rows], self.views)
        prefixes = dict(zip(rows, filled, strict=True))
        answered = _timed(self._score_verdicts(views, prefixes, closed))
        answered += _timed(self._generate(views, prefixes, written))
        # Each decoding bears the whole cost of the picture, as it would if it were the only one.
        counts = Counter((row, views[row].questions[at].decoding) for row, at, _ in answered)
        for row, at, answer in answered:
            share = prefixes[row].seconds / counts[row, views[row].questions[at].decoding]
            yield row, at, replace(answer, seconds=(answer.seconds or 0) + share)

    def _decode(
        self, view: _ViewInProgress, name: str, numbers: list[int]
    ) -> Iterator[tuple[int, Answer]]:
        start, endings = time.perf_counter(), view.tokens.endings
        limits = (self._ends, self._prefixes, self._nodes, self.views)
        context = DecoderContext(
            self.model, self.prompter, view.pictures, view.tokens, *limits, features=self.features
        )
        inputs = [
            DecoderInput(
                endings[at],
                question.generation and question.generation.max_tokens,
                question.seed,
                question.regions,
            )
            for at, question in ((at, view.questions[at]) for at in numbers)
        ]
        outputs = lazy(self.methods[name].implementation)(context, self.methods[name], inputs)
        seconds = time.perf_counter() - start + context.saved_seconds
        total = sum(decoded.n_passes for decoded in outputs)
        for at, output in zip(numbers, outputs, strict=True):
            generation, region = view.questions[at].generation, output.region
            answer = replace(
                self._reply(output.tokens, generation) if generation else self._verdict(output),
                seconds=seconds * output.n_passes / total,
                n_passes=output.n_passes,
                region_id=region.region_id if region else None,
                region_area_share=region.area_share if region else None,
            )
            yield at, answer

    def _verdict(self, decoded: DecoderOutput) -> Answer:
        scores, allowed = decoded.scores, decoded.allowed
        assert scores is not None, "a decoder gives the scores of a question that has no writing"
        # The plausibility cut applies only if it leaves at least one of the two answers.
        if allowed is not None and any(allowed[tokens].any() for tokens in self._spellings):
            scores = scores.masked_fill(~allowed, -torch.inf)
        return self._verdicts(scores[None], None)[0]

    def _score_verdicts(
        self,
        views: list[_ViewInProgress],
        prefixes: dict[int, CachedPrefix],
        asked: list[list[int]],
    ) -> Iterator[tuple[int, int, Answer]]:
        trees = self._trees(views, asked, None)
        wanted = None if self.has_mass else self._answer_tokens
        for tree_batch, view_trees in scoring_paths.tree_batches(
            self.model, prefixes, trees, self.views
        ):
            by_tree = tree_batch.run_trees([tree for _, tree in view_trees], wanted)
            for (row, tree), logits in zip(view_trees, by_tree, strict=True):
                for number, answer in zip(tree.leaves, self._verdicts(logits, wanted), strict=True):
                    yield row, asked[row][number], answer

    def _generate(
        self,
        views: list[_ViewInProgress],
        prefixes: dict[int, CachedPrefix],
        asked: list[list[int]],
    ) -> Iterator[tuple[int, int, Answer]]:
        trees = self._trees(views, asked, max(1, self._nodes // _NODES_PER_REPLY))
        # Each row of a batch is padded to the most replies and beams that any has.
        alike = defaultdict(list)
        for row, tree in trees:
            names = (views[row].questions[asked[row][number]].decoding for number in tree.leaves)
            alike[sum(DECODINGS[name].beams for name in names).bit_length()].append((row, tree))
        tree_batches = (
            scoring_paths.tree_batches(self.model, prefixes, group, self._generation_views)
            for group in alike.values()
        )
        for tree_batch, view_trees in chain.from_iterable(tree_batches):
            places = [
                [(row, asked[row][number]) for number in tree.leaves] for row, tree in view_trees
            ]
            questions = {
                (row, at): views[row].questions[at]
                for tree_places in places
                for row, at in tree_places
            }
            searches = {place: self._search(question) for place, question in questions.items()}
            by_tree = [[searches[place] for place in tree_places] for tree_places in places]
            write_together(tree_batch, [tree for _, tree in view_trees], by_tree)
            for place, search in searches.items():
                yield *place, self._search_answer(search, questions[place])

    def _trees(
        self, views: list[_ViewInProgress], asked: list[list[int]], max_leaves: int | None
    ) -> list[scoring_paths.ViewTree]:
        endings = [view.tokens.endings for view in views]
        return [
            (row, tree)
            for row, numbers in enumerate(asked)
            for tree in grow_trees([endings[row][at] for at in numbers], self._nodes, max_leaves)
        ]

    def _one_by_one(
        self, view: _ViewInProgress, closed: list[int], written: list[int]
    ) -> Iterator[tuple[int, Answer]]:
        if closed:
            prompts = [view.questions[at].messages for at in closed]
            logits = self.logits(self.scoring_path, view.pictures, prompts)
            yield from zip(closed, self._verdicts(logits, None), strict=True)
        for at in written:
            if generation := (question := view.questions[at]).generation:
                inputs = self.prompter.inputs(view.pictures, question.messages, generation.prefill)
                write_alone(
                    self.model, inputs, generation, self._ends, search := self._search(question)
                )
                yield at, self._search_answer(search, question)

    def _search(self, question: Question) -> TokenSearch:
        assert question.generation, "only what is written is searched for"
        if question.trace:
            return TraceGenerator(
                question.trace, self._ends, self.prompter, is_choice_forced=not self.replies
            )
        if question.schema:
            return JsonGenerator(self._grammar_tokenizer, question.schema, question.generation)
        return start_search(question.generation, self._ends)

    @cached_property
    def _grammar_tokenizer(self) -> Any:
        return grammar_tokenizer(self.prompter.tokenizer, self._ends)

    def _search_answer(self, search: TokenSearch, question: Question) -> Answer:
        assert question.generation, "only what is written is searched for"
        if not isinstance(search, TraceGenerator):
            return self._reply(search.tokens, question.generation)
        count = len(search.tokens) + 1
        return Answer(
            text=search.text, output_tokens=count, is_cut_off=search.is_cut_off, n_passes=count
        )

    def _verdicts(self, logits: torch.Tensor, tokens: list[int] | None) -> list[Answer]:
        """Read verdicts from logits.

        `tokens` names the columns, unless they are the whole vocabulary.
        """
        yes, no = (
            logits[
                :, [tokens.index(token) for token in spellings] if tokens else spellings
            ].logsumexp(-1)
            for spellings in self._spellings
        )
        p_true = torch.sigmoid((yes - no).cpu().double()).tolist()
        if not self.has_mass:
            return [Answer(chance, n_passes=1) for chance in p_true]
        mass = (torch.logaddexp(yes, no) - logits.logsumexp(-1)).exp().tolist()
        return [
            ABOUT_TO_THINK if thinks else Answer(chance, share, n_passes=1)
            for thinks, chance, share in zip(
                self.thinking.starts(logits), p_true, mass, strict=True
            )
        ]

    def _reply(self, tokens: list[int], generation: GenerationParams) -> Answer:
        decode, has_ended = self.prompter.tokenizer.decode, tokens[-1] in self._ends
        whole = decode(tokens[:-1] if has_ended else tokens)
        # The marks around a thought can be special tokens, and without them it reads as an answer.
        text = ("" if generation.prefill else self.thinking.opening) + whole
        if not has_thought(text):
            text = decode(tokens[: len(tokens) - has_ended], skip_special_tokens=True)
        return Answer(
            text=(generation.prefill + text).strip(),
            output_tokens=len(tokens),
            is_cut_off=not has_ended,
            n_passes=len(tokens)
            * (plain.beams if (plain := DECODINGS.get(generation.decoding)) else 1),
        )


def _timed(answering: Iterable[_PlacedAnswer]) -> list[_PlacedAnswer]:
    """Time answers that are made together, and share the time among them by their passes."""
    start, answered = time.perf_counter(), list(answering)
    per_pass = (time.perf_counter() - start) / max(
        1, sum(answer.n_passes or 0 for *_, answer in answered)
    )
    return [
        (row, at, replace(answer, seconds=per_pass * (answer.n_passes or 0)))
        for row, at, answer in answered
    ]

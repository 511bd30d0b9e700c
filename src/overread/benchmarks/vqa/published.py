"""Score replies by each set's published rules. An unanswered question scores 0 in all of them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from overread.core.tables import Row
from overread.language.sentences import words


class Mark(NamedTuple):
    metric: str
    value: float
    # Questions of one study that share a group score the least that any of them does.
    group: str | None = None


def marks(question: Row, reply: str, is_right: bool | None) -> Iterator[Mark]:
    """Score a reply. `is_right` is our reading of a closed question, and None for an open one."""
    return _RULES.get(question["question_set"] or "", _vqa_rad)(question, reply, is_right)


def _vqa_rad(question: Row, reply: str, is_right: bool | None) -> Iterator[Mark]:
    """Score VQA-RAD or SLAKE, which report accuracy by their own lists of closed questions."""
    wanted, said = words(question["text"]), words(reply)
    right = float(said == wanted if is_right is None else is_right)
    yield from (Mark(name, right) for name in ("accuracy", f"{question['answer_type']}_accuracy"))
    shared = (Counter(wanted) & Counter(said)).total()
    yield Mark("token_f1", 2 * shared / (len(wanted) + len(said)))
    if question["answer_type"] == "open":
        yield Mark("open_recall", len({*wanted} & {*said}) / len({*wanted}))


def _path_vqa(question: Row, reply: str, is_right: bool | None) -> Iterator[Mark]:
    if question["part"] == "yes_no":
        yield Mark("yes_no_accuracy", float(bool(is_right)))
        return
    wanted, said = words(question["text"]), words(reply)
    yield Mark("open_exact_match", len({*wanted} & {*said}) / max(1, len(said)))
    # A word that the reply repeats counts each time.
    matched, lost = sum(word in wanted for word in said), sum(word not in said for word in wanted)
    yield Mark("open_f1", 2 * matched / (matched + len(said) + lost))
    yield from (Mark(f"open_bleu_{n}", _bleu(said, wanted, n)) for n in (1, 2, 3))


def _bleu(said: list[str], wanted: list[str], longest: int) -> float:
    def grams(text: list[str], n: int) -> Counter[tuple[str, ...]]:
        return Counter(zip(*(text[start:] for start in range(n)), strict=False))

    precision = math.prod(
        (grams(said, n) & grams(wanted, n)).total() / max(1, len(said) - n + 1)
        for n in range(1, longest + 1)
    )
    brevity = math.exp(min(0, 1 - len(wanted) / max(1, len(said))))
    return float(brevity * precision ** (1 / longest))


def _probmed(question: Row, reply: str, _: bool | None) -> Iterator[Mark]:
    """Score ProbMed, where a picture counts in a category only if all its answers are right."""
    word, kind = question["answer"], question["topic"]
    right = float(word.title() in reply or reply.strip().lower() in (word, f"{word}."))
    category = re.split(r"_(?:gt|hallu)", kind)[0]
    yield from (Mark(name, right, category) for name in ("accuracy", f"{category}_accuracy"))
    # On a normal picture the one question about a finding is false, and has no pair.
    if "_gt" in kind or kind == "entity_hallu":
        yield Mark("accuracy_without_pairs", right, category)


def _medxpertqa(question: Row, reply: str, _: bool | None) -> Iterator[Mark]:
    """Score the first letter that stands alone, after "answer is" if the reply has that."""
    after = reply.split(" answer is ")[:2][-1]
    letters = re.findall(r"\b[A-Z]\b", re.sub(r"I understand|A through [DEJ]", "", after))
    right = float(
        next((letter for letter in letters if letter in question["options"]), "")
        == question["answer"]
    )
    yield Mark("accuracy", right)
    if question["topic"]:
        yield Mark(f"{question['topic']}_accuracy", right)


_RULES: dict[str, Callable[[Row, str, bool | None], Iterator[Mark]]] = {
    "path-vqa": _path_vqa,
    "probmed": _probmed,
    "medxpertqa": _medxpertqa,
}

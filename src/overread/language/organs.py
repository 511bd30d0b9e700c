"""Find the organs that a word such as "enlarged" or "normal" describes."""

from collections.abc import Iterator, Sequence

from overread.language.scope import BREAKS, REACH
from overread.language.terms import Term

# The most terms between an adjective and its organ: "enlargement of the superior mediastinum".
_NEAR = 5
_BESIDE = (("above",), ("below",), ("behind",), ("beside",))


def described_organs(terms: Sequence[Term]) -> Iterator[tuple[int, int]]:
    """Yield the index of each state, paired with the index of each organ that it describes."""
    subjects: list[int] = []
    is_closed = False
    for index, term in enumerate(terms):
        if term.has("state"):
            ahead = _organs_ahead(terms, index)
            if subjects and terms[index - 1].has("verb") and ahead and ahead[0] > index + 2:
                # "The mediastinum is normal allowing for low lung volumes."
                ahead = []
            if ahead or not _describes_another(terms, index):
                yield from ((index, organ) for organ in ahead or subjects if index - organ < REACH)
            is_closed = True
        elif term.has("organ"):
            if subjects and _names_the_study(terms, index):
                continue
            if is_closed or not _is_joined(terms, subjects, index):
                subjects = []
            subjects, is_closed = [*subjects[-_NEAR:], index], False
        elif term.has("finding", "other", "vague") or (term.has("with") and is_closed):
            subjects = []
        elif term.has("verb", "affirms", "colon") and subjects:
            is_closed = True


def _organs_ahead(terms: Sequence[Term], index: int) -> list[int]:
    """Find the organs named after a state: "normal heart and lungs", "enlargement of the heart"."""
    organs: list[int] = []
    last = index
    for ahead in range(index + 1, min(index + REACH, len(terms))):
        term = terms[ahead]
        if organs and term.has("verb", "state"):
            # The last organ starts a statement of its own: "large heart and lungs are clear".
            return organs[:-1] if len(organs) > 1 else organs
        if term.has("organ"):
            if organs and ahead == last + 1 and len(terms[last].words) == 1:
                organs.pop()
            organs.append(ahead)
            last = ahead
        elif term.has("and", "or", "comma") and (
            organs or _is_first_adjective(terms, index, ahead)
        ):
            continue
        elif (
            ahead - last > _NEAR
            or term.words[0:1] in _BESIDE
            or term.has(
                *BREAKS, "preposition", "verb", "finding", "other", "vague", "before", "state"
            )
        ):
            # In "large mediastinal mass" the organ is only an adjective.
            is_adjective = ahead == last + 1 and term.has("finding", "other", "vague")
            return organs[:-1] if is_adjective else organs
        elif (organs and term.has("grade")) or (
            term.has("affirms") and (organs or ahead == index + 1)
        ):
            break
    return organs


def _is_first_adjective(terms: Sequence[Term], index: int, comma: int) -> bool:
    """Tell whether a state is the first of two adjectives, as in "Very large, globular heart"."""
    opens = index < 3 and not any(term.has("organ", "finding", "colon") for term in terms[:index])
    return opens and comma == index + 1 and terms[index].roles["state"] == "enlarged"


def _describes_another(terms: Sequence[Term], index: int) -> bool:
    """Tell whether a state describes a noun that is no organ: "heart stable, large hernia"."""
    before = next(
        (term for term in reversed(terms[max(index - 3, 0) : index]) if not term.has("grade")), None
    )
    if (
        index > 1
        and terms[index - 2].has("there")
        and any(term.has("finding") for term in terms[index + 1 : index + 4])
    ):
        return True
    if index + 1 == len(terms) or (before and before.has("verb", "organ", "before")):
        return False
    following = terms[index + 1]
    return not following.has(*BREAKS, "preposition", "or", "before") and following.words != (
        "size",
    )


def _names_the_study(terms: Sequence[Term], index: int) -> bool:
    """Tell whether an "organ" is the film itself, as in "the heart on this radiograph"."""
    return terms[index].roles["organ"] == "study"


def _is_joined(terms: Sequence[Term], subjects: Sequence[int], index: int) -> bool:
    between = terms[max(subjects[-1] + 1, index - REACH) : index] if subjects else []
    return any(term.has("and", "or", "comma") for term in between)

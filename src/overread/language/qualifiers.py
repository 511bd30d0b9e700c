"""Find the side, zone, grade, size and place that a sentence gives each finding."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from overread.language.scope import REACH
from overread.language.terms import Term

# For each role, such as `side`, its values. Most findings have none.
Qualifiers = dict[str, tuple[str, ...]]

_WHERE = ("side", "zone", "place")
_PARTS = ("comma", "and", "or", "with", "stop", "means", "before", "colon", "namely")


def qualify(terms: Sequence[Term], nouns: set[int]) -> dict[int, Qualifiers]:
    """Return the qualifiers of each noun, by its index. No qualifier goes to two nouns."""
    qualifiers: dict[int, Qualifiers] = {index: {} for index in nouns}
    last: int | None = None
    for phrase in _phrases(terms):
        phrase_nouns = [index for index in phrase if index in nouns]
        joiner = terms[phrase[0]]
        if phrase_nouns:
            _assign_in_phrase(terms, phrase, phrase_nouns, qualifiers)
            is_interpretation = joiner.has("means", "or", "before") and _introduces_interpretation(
                joiner
            )
            if last is not None and is_interpretation and not _is_shift(terms[last]):
                # "Left basal opacity, likely atelectasis" puts the atelectasis there too.
                for role in ("side", "zone"):
                    qualifiers[phrase_nouns[0]][role] = qualifiers[phrase_nouns[0]].get(
                        role
                    ) or qualifiers[last].get(role, ())
                    if joiner.has("or") and phrase[0] == last + 1:
                        # And "atelectasis or scar at the base" puts both at the base.
                        qualifiers[last][role] = (
                            qualifiers[last].get(role) or qualifiers[phrase_nouns[0]][role]
                        )
            if (
                is_interpretation
                and not joiner.has("or")
                and not qualifiers[phrase_nouns[0]].get("side")
            ):
                qualifiers[phrase_nouns[0]]["side"] = _only_side(
                    terms[max(phrase[0] - REACH, 0) : phrase[0]]
                )
            if (
                last == phrase[0] - 1
                and joiner.has("and")
                and len(phrase) == 2
                and _is_scar(terms[last])
            ):
                # "Mild left basal scarring and atelectasis" is one thing with two names.
                qualifiers[phrase_nouns[0]] = qualifiers[last] | qualifiers[phrase_nouns[0]]
            last = phrase_nouns[-1]
        elif last is not None and _is_afterthought(terms, phrase):
            for index in phrase:
                _add(terms, index, qualifiers[last])
        elif any(terms[index].has("verb", "stop") for index in phrase):
            last = last if all(terms[index].roles for index in phrase) else None
    for index in sorted(nouns):
        if index + 1 in nouns and not (terms[index].has("state") or terms[index + 1].has("state")):
            # Two nouns in a row are one thing, as in "small atelectatic opacity at the base".
            qualifiers[index] = qualifiers[index + 1] = qualifiers[index] | qualifiers[index + 1]
    return qualifiers


def one_value(qualifiers: Qualifiers, role: str, several: str) -> str | None:
    # The middle zone borders on both of the others, so it adds nothing to either.
    values = set(qualifiers.get(role, ())) - {"middle"} or set(qualifiers.get(role, ()))
    return several if len(values) > 1 else next(iter(values), None)


def _introduces_interpretation(joiner: Term) -> bool:
    return joiner.roles.get("before", "doubtful") == "doubtful"


def _only_side(earlier: Sequence[Term]) -> tuple[str, ...]:
    """Return the clause's only side: "an edge on the right, consistent with a pneumothorax"."""
    clause = list(takewhile(lambda term: not term.has("stop"), reversed(earlier)))
    sides = {term.roles["side"] for term in clause if term.has("side")}
    return tuple(sides) if len(sides) == 1 and not any(map(_is_shift, clause)) else ()


def _is_scar(term: Term) -> bool:
    return term.roles.get("finding") in ("scarring", "increased_markings")


def _is_shift(term: Term) -> bool:
    """Tell whether a term is a mediastinal shift, whose side is not the side of its cause."""
    return "mediastinal_shift" in term.roles.values()


def _phrases(terms: Sequence[Term]) -> Iterator[range]:
    start = 0
    for index, term in enumerate(terms):
        if index > start and term.has(*_PARTS) and not _joins_qualifiers(terms, index):
            yield range(start, index)
            start = index
    if terms:
        yield range(start, len(terms))


def _joins_qualifiers(terms: Sequence[Term], index: int) -> bool:
    """Tell whether a term joins two qualifiers, as in "left and right" or "small, left-sided"."""
    if not terms[index].has("and", "or", "comma") or index + 1 == len(terms):
        return False
    if not terms[index - 1].has(*_WHERE, "grade") or terms[index - 1].has("finding", "state"):
        return False
    for term in reversed(terms[max(index - REACH, 0) : index]):
        if term.has("finding", "vague", "other"):
            # The qualifier before the joiner trails a noun: "effusion on the left and ...".
            return False
        if term.has(*_PARTS):
            break
    return not terms[index + 1].has("before", "there", "article")


def _assign_in_phrase(
    terms: Sequence[Term], phrase: range, nouns: list[int], qualifiers: dict[int, Qualifiers]
) -> None:
    """Give qualifiers to the next noun, unless a preposition ties them to the previous one."""
    following = 0
    is_trailing = False
    for index in phrase:
        if following < len(nouns) and index == nouns[following]:
            _add(terms, index, qualifiers[index])
            following, is_trailing = following + 1, False
            continue
        is_trailing = is_trailing or (following > 0 and terms[index].has("preposition", "of"))
        is_next = following < len(nouns) and (
            not is_trailing or _leads_to(terms, index, nouns[following])
        )
        _add(terms, index, qualifiers[nouns[following if is_next else following - 1]])


def _leads_to(terms: Sequence[Term], index: int, noun: int) -> bool:
    return noun - index < 4 and all(term.has(*_WHERE, "grade", "age") for term in terms[index:noun])


def _is_afterthought(terms: Sequence[Term], phrase: range) -> bool:
    """Tell whether a phrase only qualifies the last noun, as in "effusions, larger on the left"."""
    phrase_terms = terms[phrase.start : phrase.stop]
    if phrase_terms[0].has("before", "stop", "with") or any(
        term.has("after", "state") for term in phrase_terms
    ):
        return False
    if phrase_terms[0].has("colon"):
        return True
    unknown = sum(not term.roles and term.number is None for term in phrase_terms)
    return unknown <= 1 and not any(term.has("verb") for term in phrase_terms)


def _is_location(terms: Sequence[Term], index: int) -> bool:
    """Tell whether a place is where a finding lies, as in "breast mass" or "mass in the breast".

    In "effusion shifts the mediastinum" it is not.
    """
    is_leading = any(term.has("finding", "vague") for term in terms[index + 1 : index + 3])
    before = (term.words for term in terms[max(index - 3, 0) : index])
    return is_leading or not {("of",), ("in",), ("within",)}.isdisjoint(before)


def _add(terms: Sequence[Term], index: int, qualifiers: Qualifiers) -> None:
    roles = terms[index].roles
    stated = {role: roles[role] for role in (*_WHERE, "partial", "age") if role in roles}
    if "grade" in roles and not (index + 1 < len(terms) and terms[index + 1].has("change")):
        stated["grade"] = roles["grade"]
    if stated.get("place") == "elsewhere" and not _is_location(terms, index):
        del stated["place"]
    for role, value in stated.items():
        qualifiers[role] = tuple({*qualifiers.get(role, ()), value})
    if "unit" in roles and index and (number := terms[index - 1].number):
        sizes = [number * float(roles["unit"]), *map(float, qualifiers.get("size_mm", ()))]
        qualifiers["size_mm"] = (str(max(sizes)),)

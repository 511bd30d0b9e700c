"""Work out which terms each cue, such as "no" or "possible", governs.

Every rule looks a bounded distance, so the time taken is linear in the sentence's length.
"""

from collections.abc import Iterator, Sequence

from overread.language.terms import Term

Cues = list[str | None]

# Terms that a cue can govern.
NOUNS = ("finding", "vague", "other", "state", "summary")
QUALIFIERS = ("side", "zone", "grade", "place", "affirms", "partial")
BREAKS = ("comma", "and", "with", "stop", "colon")
REACH = 40


def cues(terms: Sequence[Term], heading: str | None = None) -> Cues:
    """Return the entry of cues.yaml that governs each term, or None where it is asserted."""
    opening = terms[:2] if terms and terms[0].has("finding") else terms[:1]
    if any(term.has("general") for term in terms) or any(
        term.has("general_opening") for term in opening
    ):
        return ["unclaimed"] * len(terms)
    governing = list(_forward_cues(terms, heading))
    for index, term in enumerate(terms):
        if looks_back(terms, index):
            cue = term.roles["after"]
            for subject in _subjects(terms, index):
                if governing[subject] == "unclaimed" or not _applies(cue, terms[subject]):
                    continue
                if cue == "excluded":
                    governing[subject] = "doubtful" if governing[subject] == "absent" else "absent"
                else:
                    governing[subject] = cue
    for index, term in enumerate(terms):
        if term.has("finding") and _is_generalisation(terms, index):
            governing[index] = "unclaimed"
        elif governing[index] is None and term.has("finding", "vague") and not _is_device(term):
            if _is_called_normal(terms, index):
                governing[index] = "unclaimed"
            elif _is_alternative(terms, index):
                governing[index] = "doubtful"
    return governing


def open_cue(terms: Sequence[Term]) -> str | None:
    """Return the cue that is still waiting for its finding when the terms end."""
    for term in reversed(terms[-REACH:]):
        if term.has("finding", "stop"):
            break
        if term.has("before"):
            cue = list(_forward_cues([*terms, Term(0, 0, (), {})], None))[-1]
            # "No acute findings:" is complete, and "no evidence of:" is not.
            is_open = terms[-1].has("of", "before", "verb", "namely") or any(
                other.has("listing") for other in terms
            )
            return cue if is_open or cue == "doubtful" else None
    return None


def looks_back(terms: Sequence[Term], index: int) -> bool:
    if not terms[index].has("after"):
        return False
    if not terms[index].has("before"):
        return True
    following = terms[index + 1] if index + 1 < len(terms) else None
    if following is None or following.has(*BREAKS, "preposition", "yes"):
        # "Opacity, possibly in the lingula" doubts the place, and not the opacity.
        return not (
            following and following.has("preposition") and index and terms[index - 1].has("comma")
        )
    if following.has("state") or (
        following.has("grade") and terms[index].words == ("no", "longer")
    ):
        # "The heart is no longer enlarged."
        return False
    # "The effusion has resolved completely."
    is_predicate = (
        index > 0 and terms[index - 1].has("verb") and terms[index].roles["after"] != "doubtful"
    )
    return is_predicate and not (index > 1 and terms[index - 2].has("there"))


def phrase_after(terms: Sequence[Term], index: int) -> list[Term]:
    """Return the terms that follow, up to the next break."""
    phrase = []
    for term in terms[index + 1 : index + REACH]:
        if term.has(*BREAKS):
            break
        phrase.append(term)
    return phrase


def _forward_cues(terms: Sequence[Term], heading: str | None) -> Iterator[str | None]:
    cue, items = heading, 0
    has_noun = has_organ = is_complete = has_or = False
    outside = heading
    for index, term in enumerate(terms):
        if term.words == ("(",):
            outside = cue
        elif term.words == (")",):
            cue = outside
        elif term.words == ("post",) and not has_noun:
            # "No post-biopsy pneumothorax" is one phrase.
            pass
        elif term.has("stop", "with") or (term.has("colon") and (has_noun or has_organ)):
            # "Correlate with", and the like, are cues of their own.
            cue = heading if heading != "absent" else None
        elif term.has("comma", "and") and cue != heading:
            is_answer = index > 0 and terms[index - 1].words == ("no",)
            # A list ends with the item after its "or".
            is_ended = has_or and cue == "absent" and not _list_goes_on(terms, index, ("or",))
            if is_answer or _starts_anew(
                terms, index, cue, items, has_noun, is_complete or is_ended
            ):
                cue = heading
            items += has_noun
        if term.has("before") and not looks_back(terms, index):
            new = term.roles["before"]
            # A doubt inside a denial is denied: "no opacity suggestive of pneumonia".
            if cue != "unclaimed" and not (new == "doubtful" and cue == "absent"):
                cue, items = new, 0
                has_noun = has_organ = is_complete = has_or = False
        has_organ = has_organ or term.has("organ")
        has_noun = has_noun or term.has(*NOUNS)
        has_or = has_or or (has_noun and term.words == ("or",))
        is_complete = is_complete or (has_noun and term.has("verb"))
        if cue == heading == "unclaimed":
            # Advice that locates a finding has seen it.
            is_seen = any(earlier.has("side") for earlier in terms[max(index - 4, 0) : index])
            yield None if is_seen and _is_presupposed(terms, index, cue) else cue
        else:
            is_free = cue != heading and (
                not _applies(cue, term) or _is_presupposed(terms, index, cue)
            )
            yield heading if is_free else cue


def _starts_anew(
    terms: Sequence[Term],
    index: int,
    cue: str | None,
    items: int,
    has_noun: bool,
    is_complete: bool,
) -> bool:
    """Tell whether a comma or an "and" starts a new statement rather than a list's next item."""
    item = phrase_after(terms, index)
    if not item or item[0].has("namely", "or"):
        return False
    if item[0].has("means") and cue == "absent" and item[1:2] and item[1].has("article"):
        # "No lung markings at the apex, consistent with a pneumothorax."
        return True
    if item[0].has("there", "before") or any(term.roles.get("state") == "normal" for term in item):
        return True
    has_verb = any(term.has("verb") for term in item)
    if not has_noun:
        return has_verb and item[0].has("article")
    if is_complete or (has_verb and any(term.has("state") for term in item[1:])):
        return True
    if any(term.has("after") and not term.has("before") for term in item):
        return True
    lead = _up_to_noun(item)
    if terms[index].has("and") and cue != "absent":
        # "Resolution of the effusion and the mild edema" covers both.
        return has_verb or any(term.has("affirms") and not term.has("grade") for term in lead)
    if any(term.has("affirms") for term in lead) and cue == "absent" and items == 0:
        return True
    if _list_goes_on(terms, index, ("or",) if cue == "absent" else ("or", "and")):
        return False
    # In "no effusion and pneumothorax are seen" the verb is that of the whole list.
    is_shared = any(term.roles.get("verb") == "plural" for term in item) and not any(
        term.words[-1].endswith("s") for term in lead
    )
    return (has_verb and items == 0 and not is_shared) or any(
        term.has("article", "side", "affirms", "organ") for term in lead
    )


def _up_to_noun(item: Sequence[Term]) -> Sequence[Term]:
    nouns = (index for index, term in enumerate(item) if term.has("finding", "vague", "other"))
    return item[: next(nouns, len(item)) + 1]


def _list_goes_on(terms: Sequence[Term], index: int, joiners: tuple[str, ...]) -> bool:
    for term in terms[index + 1 : index + REACH]:
        if term.has(*joiners):
            return True
        if term.has("verb", "stop", "with", "before"):
            break
    return False


def _applies(cue: str | None, term: Term) -> bool:
    """Tell whether a cue can govern a term. "Removal of" governs only a device."""
    return cue != "removed" or _is_device(term)


def _is_device(term: Term) -> bool:
    return term.roles.get("finding", term.roles.get("vague", "")).startswith("support_devices")


def _is_presupposed(terms: Sequence[Term], index: int, cue: str | None) -> bool:
    """Tell whether a finding is taken as given, as in "no cavitation in the consolidation"."""
    if cue not in ("absent", "doubtful", "unclaimed") or not terms[index].has("finding"):
        return False
    first = _skip_qualifiers(terms, index)
    if first > 1 and cue != "absent" and (not terms[first].roles or terms[first].has("age")):
        # One adjective more: "the accompanying effusion".
        first = _skip_qualifiers(terms, first)
    if first < 1 or terms[first].roles.get("article") != "definite":
        return False
    return cue != "absent" or terms[first - 1].has("preposition", "means")


def _skip_qualifiers(terms: Sequence[Term], index: int) -> int:
    """Return the index of the nearest earlier term that is not a qualifier, or -1."""
    earlier = range(index - 1, max(index - REACH, -1), -1)
    return next((position for position in earlier if not terms[position].has(*QUALIFIERS)), -1)


def _is_called_normal(terms: Sequence[Term], index: int) -> bool:
    """Tell whether a term only names what was looked at, as in "lung density is normal"."""
    rest = phrase_after(terms, index)
    return len(rest) == 2 and rest[0].has("verb") and rest[1].roles.get("state") == "normal"


def _is_generalisation(terms: Sequence[Term], index: int) -> bool:
    """Tell whether a finding is spoken of in general: "Most nodules turn out to be harmless"."""
    is_bare = index == 0 or not terms[index - 1].has("article", "before", *QUALIFIERS)
    return (
        is_bare
        and index + 2 < len(terms)
        and terms[index + 1].has("habit")
        and terms[index + 2].words != ("be",)
    )


def _is_alternative(terms: Sequence[Term], index: int) -> bool:
    """Tell whether a finding is one of two alternatives, as in "atelectasis or scarring"."""
    if index + 2 < len(terms) and terms[index + 1].has("or"):
        return True
    first = _skip_qualifiers(terms, index)
    if first > 0 and (not terms[first].roles or terms[first].has("article")):
        # One adjective that is not in the vocabulary: "or early pneumonia".
        first = _skip_qualifiers(terms, first)
    return first > 0 and terms[first].has("or") and terms[first - 1].has(*NOUNS)


def _subjects(terms: Sequence[Term], index: int) -> list[int]:
    """Return the indices that a trailing cue governs: its phrase, and the list that it ends."""
    end = index
    while end > 0 and index - end < REACH and terms[end - 1].has("verb", "comma"):
        end -= 1
    is_singular = any(term.roles.get("verb") == "singular" for term in terms[end:index])
    is_plural = any(term.roles.get("verb") == "plural" for term in terms[end:index])
    start = _phrase_start(terms, end)
    if (
        end < index
        and terms[end].has("comma")
        and not any(term.has(*NOUNS) for term in terms[start:end])
    ):
        # An aside: "the effusion, seen before, has resolved".
        start = _phrase_start(terms, max(start - 1, 0))
    if start == end or any(term.has("part") for term in terms[start:end]):
        return []
    if start > 1 and terms[start - 1].roles.get("with") == "time" and (is_singular or is_plural):
        # "The pneumothorax after the biopsy has resolved."
        first = _phrase_start(terms, start - 1)
        if first < start - 1 and not any(term.has("verb") for term in terms[first:start]):
            return list(range(first, start - 1))
    # In "the opacity may be atelectasis or less likely", the opacity is not in doubt.
    readings = [
        position for position in range(start, end) if terms[position].has("means", "before")
    ]
    if readings and terms[index].roles["after"] == "doubtful":
        first = (
            readings[-1] if any(term.has(*NOUNS) for term in terms[readings[-1] : end]) else start
        )
        return list(range(first, end))
    is_list = any(term.has("or") for term in terms[start:end])
    while start > 1 and index - start < REACH:
        joiner = terms[start - 1]
        is_serial = joiner.has("and") and terms[start - 2].has("comma")
        first = _phrase_start(terms, start - 1 - is_serial)
        item = terms[first : start - 1]
        if any(term.has("verb", "before", "after", "there") for term in item):
            break
        if not is_plural and any(term.has("affirms") for term in item):
            break
        if not ((joiner.has("and") and not is_singular) or (joiner.has("comma") and is_list)):
            break
        start, is_list = first, True
    return list(range(start, end))


def _phrase_start(terms: Sequence[Term], end: int) -> int:
    earliest = max(end - REACH, 0)
    breaks = (index for index in range(end, earliest, -1) if terms[index - 1].has(*BREAKS))
    return next(breaks, earliest)

"""Read labels with a value: "Pneumothorax: none", a table row, or a question and its answer."""

from collections.abc import Sequence
from itertools import takewhile

from overread.language.scope import REACH, Cues, phrase_after
from overread.language.terms import Term

# A label is a few words. A longer run before a colon is a sentence.
_MAX_LABEL = 12
# To deny one of these under a label is to deny what the label names.
_SIGNS = {"blunted_angle", "increased_markings"}


def apply_field_values(terms: Sequence[Term], cues: Cues) -> None:
    """Give each finding in a label the cue of the label's value."""
    begin = 0
    for index, term in enumerate(terms):
        if term.has("colon"):
            if begin and terms[begin - 1].words == term.words == (":",):
                # Nothing marks where the last value ends, as in "Heart: enlarged Lungs: clear".
                begin = max(begin, index - 1)
            if index - begin <= _MAX_LABEL:
                for label_index in range(begin, index):
                    if _is_name(terms[label_index]) and cues[label_index] in (None, "doubtful"):
                        cues[label_index] = _verdict(terms, begin, index, cues[label_index])
            begin = index + 1
        elif begin and term.has("comma", "stop") and term.words[0] in ",;":
            # In "effusion: yes, edema: no" the next label starts after the comma.
            begin = index + 1 if _has_value(terms, begin, index) else begin


def apply_bracketed_values(terms: Sequence[Term], cues: Cues) -> None:
    """Give a finding the cue in the brackets after it, as in "effusion (not seen)"."""
    asides = {
        index: list(takewhile(lambda term: term.words != (")",), terms[index + 2 : index + REACH]))
        for index in range(len(terms) - 2)
        if terms[index].has("finding")
        and terms[index + 1].words == ("(",)
        and cues[index] != "absent"
    }
    verdicts = {
        index: None if value[0].has("yes") else _cue_of(value)
        for index, value in asides.items()
        if 0 < len(value) <= 2 and (value[0].has("yes") or _cue_of(value)) and not _findings(value)
        if not any(term.has("side", "zone", "partial", "grade", "other") for term in value)
        if len(value) == 1 or all(term.roles for term in value) or value[0].words == ("none",)
    }
    for index, value in asides.items() if verdicts else ():
        if index in verdicts:
            cues[index] = verdicts[index]
        elif cues[index] == "unclaimed" and any(
            term.has("side", "zone", "grade") for term in value
        ):
            cues[index] = _cue_of(value)


def _has_value(terms: Sequence[Term], begin: int, index: int) -> bool:
    return index - begin > _MAX_LABEL or not any(term.has("finding") for term in terms[begin:index])


def _verdict(terms: Sequence[Term], begin: int, index: int, cue: str | None) -> str | None:
    mark, value = terms[index].roles["colon"], phrase_after(terms, index)
    label = terms[begin:index]
    is_question = mark == "question"
    unanswered = "unclaimed" if any(term.has("verb") for term in label) else "doubtful"
    if any(term.has("verb") for term in label) and not is_question:
        return cue
    if value and value[0].has("yes"):
        return None
    is_described = any(term.has("side", "zone", "grade", "affirms") for term in label)
    is_topic = not is_described and mark in ("label", "title")
    if is_topic and _findings(label) & _findings(terms[index + 1 : index + REACH]):
        # The value speaks for itself.
        return "unclaimed"
    value_cue = _cue_of(value)
    if any(term.has("finding", "other") for term in value):
        if is_question:
            return unanswered
        if is_topic and mark == "label" and value_cue == "absent":
            return "unclaimed" if _findings(value) - _SIGNS else "absent"
        return cue
    if value_cue and not (is_described and len(value) > 3):
        return value_cue
    if is_question:
        return unanswered
    if is_topic and _ends_in_denial(terms[index + 1 : index + REACH]):
        return "absent"
    is_empty = index + 1 == len(terms) and mark == "label" and terms[index].words != ("|",)
    return "unclaimed" if is_empty and is_topic else cue


def _ends_in_denial(value: Sequence[Term]) -> bool:
    """Tell whether a value denies before it describes: "expanded, with no pleural line"."""
    for term in value:
        if term.has("finding", "other", "colon", "side", "zone", "grade", "affirms", "yes"):
            break
        if term.roles.get("before") == "absent":
            return True
    return False


def _is_name(term: Term) -> bool:
    return term.has("finding") or term.roles.get("state") == "enlarged"


def _findings(terms: Sequence[Term]) -> set[str]:
    return {term.roles["finding"].split(".")[0] for term in terms if term.has("finding")}


def _cue_of(value: Sequence[Term]) -> str | None:
    for term in value:
        if term.has("after", "before"):
            return term.roles.get("after") or term.roles["before"]
        if term.roles.get("state") == "normal":
            return "absent"
    return "absent" if [term.words for term in value] in ([("false",)], [("0",)]) else None

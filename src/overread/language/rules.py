"""Read the mentions of findings in a text by rule."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import takewhile

from overread.language.devices import device_of, misplacements
from overread.language.fields import apply_bracketed_values, apply_field_values
from overread.language.layout import statements
from overread.language.mention import Mention, Status
from overread.language.organs import described_organs
from overread.language.qualifiers import Qualifiers, one_value, qualify
from overread.language.scope import BREAKS, Cues, cues, phrase_after
from overread.language.terms import OwnFindings, Term, vocabulary

_STATUS: dict[str | None, Status] = {
    None: "positive",
    "unchanged": "positive",
    "doubtful": "uncertain",
    "absent": "negative",
    "excluded": "negative",
    "gone": "negative",
    "removed": "negative",
}
_NAMES = ("finding", "vague")
_AS_USUAL = ("normal", "midline")
_CAUSES = (("cause",), ("causes",), ("explanation",))
_NEAR = 14
_ENDS = ("stop", "colon")
_WHERE = ("preposition", "article", "side")


def all_mentions(text: str, own: OwnFindings = ()) -> list[Mention]:
    """Return the mentions of every built-in finding, and of the user's `own`, in text order."""
    mentions: list[Mention] = []
    device, revised_at = None, 0
    for statement in statements(text, own):
        terms = list(_with_implied_findings(statement.terms))
        states = [pair for pair in described_organs(terms) if _finding_of(terms, *pair)]
        device = device_of(terms) or device
        is_tentative = any(term.has("tentative") for term in terms)
        turns = ("revises", "stop") if is_tentative else ("revises",)
        revised_at = next((term.start for term in terms if term.has(*turns)), revised_at)
        revised_at = terms[-1].end if is_tentative and revised_at <= terms[0].start else revised_at
        if not (states or device or any(term.has(*_NAMES) for term in terms)):
            continue
        governing = governing_cues(terms, statement.cue)
        nouns = {index for index, term in enumerate(terms) if term.has(*_NAMES, "other")}
        qualifiers = qualify(terms, nouns | {state for state, _ in states})
        in_statement = [
            *_named_findings(
                terms, governing, qualifiers, is_differential=statement.cue == "doubtful"
            ),
            *_organ_findings(terms, states, governing, qualifiers),
            *(misplacements(terms, governing, device) if device else ()),
        ]
        mentions += in_statement
        later = (
            mention
            for mention in in_statement
            if mention.start >= revised_at > 0 and not mention.is_partial
        )
        if revised := {mention.finding for mention in later}:
            mentions = [
                mention
                for mention in mentions
                if mention.start >= revised_at or mention.finding not in revised
            ]
    return sorted(mentions, key=lambda mention: (mention.start, mention.end))


def governing_cues(terms: Sequence[Term], heading: str | None) -> Cues:
    governing = cues(terms, heading)
    apply_field_values(terms, governing)
    apply_bracketed_values(terms, governing)
    return governing


def ruled_out(text: str) -> set[str]:
    """Return the findings that a text denies without naming them, as "the lungs are clear" does."""
    lexicon, denied = vocabulary("findings"), set()
    for statement in statements(text):
        terms = statement.terms
        governing = cues(terms, statement.cue)
        # "The left lung is clear" and "otherwise normal" leave room for anything.
        is_whole = not any(
            term.has("zone", "partial", "stop") or term.roles.get("side") in ("left", "right")
            for term in terms
            if term.words != (";",)
        )
        for state, organ in described_organs(terms) if is_whole else ():
            # "Normal lung expansion" speaks of the expansion alone.
            is_bare = all(term.roles for term in phrase_after(terms, max(state, organ))[:1])
            if terms[state].roles["state"] == "normal" and governing[state] is None and is_bare:
                denied.update(
                    lexicon["organs"].get(terms[organ].roles["organ"], {}).get("rules_out", ())
                )
        for term, cue in zip(terms, governing, strict=True):
            if is_whole and term.has("summary") and cue == "absent":
                denied.update(lexicon["summaries"][term.roles["summary"]])
    return denied


def clear_sides(text: str) -> set[str]:
    """Return each side whose lung a text calls normal, as "the left lung is clear" does."""
    sides = set()
    for statement in statements(text):
        terms = statement.terms
        if any(term.has("zone", "partial", "before", "stop") for term in terms):
            continue
        for state, organ in described_organs(terms):
            is_clear = (terms[state].roles["state"], terms[organ].roles["organ"]) == (
                "normal",
                "lungs",
            )
            if is_clear and organ and terms[organ - 1].roles.get("side") in ("left", "right"):
                sides.add(terms[organ - 1].roles["side"])
    return sides


def _with_implied_findings(terms: Sequence[Term]) -> Iterator[Term]:
    """Fill in a finding that is left unsaid: "no effusion on the right, small on the left"."""
    last: Term | None = None
    for index, term in enumerate(terms):
        if last and term.has("grade") and terms[index - 1].has("comma", "and", "stop", "article"):
            rest = [
                following for following in phrase_after(terms, index) if following.words != ("one",)
            ]
            if rest and rest[-1].has("side") and all(following.has(*_WHERE) for following in rest):
                term = replace(term, roles={**term.roles, "finding": last.roles["finding"]})
        elif last and _stands_alone(terms, index):
            term = replace(term, roles={**term.roles, "finding": last.roles["finding"]})
        if term.has("finding", "other", "organ"):
            last = term if term.has("finding") else None
        yield term


def _stands_alone(terms: Sequence[Term], index: int) -> bool:
    """Tell whether a term stands for the last finding, as "one" or "the left" can.

    An example is "the right effusion is gone, but the left persists".
    """
    if terms[index].words == ("one",):
        # "There is one on the left", and not "a small one", which "small" stands for.
        rest = [term for term in phrase_after(terms, index) if not term.has("verb", "yes")]
        is_placed = (any(term.has("side") for term in rest) and rest[0].has("preposition")) or (
            len(rest) > 1 and rest[0].words == ("seen",) and rest[1].has("preposition")
        )
        is_bare = not any(term.has(*_NAMES, "other") for term in rest)
        return bool(is_placed) and is_bare and not terms[index - 1].has("grade")
    if not terms[index].has("side"):
        return False
    is_subject = (
        index > 1
        and terms[index - 1].has("article")
        and terms[index - 2].has("comma", "and", "stop")
    )
    rest = phrase_after(terms, index) if is_subject else []
    rest = rest[1:] if rest and rest[0].words in (("one",), ("sided",)) else rest
    has_own_noun = any(
        term.has(*_NAMES, "other") or (term.has("state") and not term.has("change"))
        for term in rest
    )
    return bool(rest) and rest[0].has("verb") and not has_own_noun


def _named_findings(
    terms: Sequence[Term], governing: Cues, qualifiers: dict[int, Qualifiers], is_differential: bool
) -> Iterator[Mention]:
    lexicon, slight = vocabulary("findings"), vocabulary("diagnoses")["incidental_when"]
    explaining = (
        index
        for index, term in enumerate(terms)
        if term.has("explains", "means", *_NAMES, "state") and governing[index] != "absent"
    )
    first_reason = next(explaining, len(terms))
    first_reason = -1 if any(term.words in _CAUSES for term in terms) else first_reason
    is_unlikely = any(term.has("unlikely") for term in terms)
    for index, term in enumerate(terms):
        if not term.has(*_NAMES) or (cue := governing[index]) == "unclaimed":
            continue
        stated, status = qualifiers[index], _STATUS[cue]
        places = stated.get("place", ())
        described = _described_as(terms, index)
        for name in (described or term.roles.get("finding") or term.roles["vague"]).split("+"):
            finding, _, kind = name.partition(".")
            is_placed = described or lexicon["needs_place"].get(finding, "") in places
            if term.has("vague") and not is_placed:
                continue
            if finding in lexicon["only_in_the_chest"] and places == ("elsewhere",):
                continue
            if finding == "fracture" and status != "negative":
                kind = _bone(terms, index)
            where = {} if name in lexicon["central"] else stated
            yield Mention(
                finding,
                status,
                term.start,
                term.end,
                side=one_value(where, "side", "bilateral"),
                zone=one_value(where, "zone", "multiple"),
                grade=one_value(stated, "grade", "mixed"),
                size_mm=float(stated["size_mm"][0]) if "size_mm" in stated else None,
                is_partial=status == "negative" and ("partial" in stated or cue == "removed"),
                kind=kind,
                is_incidental=slight.get(finding)
                in (kind, *stated.get("age", ()), *stated.get("grade", ())),
                is_acute=status != "negative" and "acute" in stated.get("age", ()),
                is_cause=status == "uncertain" and (is_differential or first_reason < index),
                is_unlikely=status == "uncertain" and is_unlikely,
            )


def _bone(terms: Sequence[Term], index: int) -> str:
    """Return the bone that a fracture's phrase names, if it names only one."""
    earlier = takewhile(
        lambda term: not term.has(*BREAKS), reversed(terms[max(index - _NEAR, 0) : index])
    )
    bones = vocabulary("findings")["bones"]
    later = takewhile(
        lambda term: not term.has("comma", "stop", "with", "finding"),
        terms[index + 1 : index + _NEAR],
    )
    phrase = (*earlier, terms[index], *later)
    named = {bones[word] for term in phrase for word in term.words if word in bones}
    return str(named.pop()) if len(named) == 1 else ""


def _described_as(terms: Sequence[Term], index: int) -> str | None:
    """Return the finding that a word such as "air" or "broken" names, given the words around it."""
    if not (descriptions := _descriptions().get(terms[index].words)):
        return None
    sides = reversed(terms[max(index - _NEAR, 0) : index]), terms[index : index + _NEAR]
    near = [term for side in sides for term in takewhile(lambda term: not term.has(*_ENDS), side)]
    # Beside the finding's own name, a description only explains it.
    named = {
        term.roles["finding"] for term in near if term.has("finding") and term is not terms[index]
    }
    near_words = {word for term in near for word in term.words}
    finding = next(
        (
            name
            for name, word_groups in descriptions
            if not any(map(near_words.isdisjoint, word_groups))
        ),
        None,
    )
    return None if finding in named else finding


@cache
def _descriptions() -> dict[tuple[str, ...], list[tuple[str, list[list[str]]]]]:
    by_head: dict[tuple[str, ...], list[tuple[str, list[list[str]]]]] = defaultdict(list)
    for entry in vocabulary("findings")["described_as"]:
        for name, (heads, *word_groups) in entry.items():
            for head in heads.split():
                by_head[head,].append((name, [group.split() for group in word_groups]))
    return by_head


def _organ_findings(
    terms: Sequence[Term],
    states: Sequence[tuple[int, int]],
    governing: Cues,
    qualifiers: dict[int, Qualifiers],
) -> Iterator[Mention]:
    for index, organ in states:
        state, cue = terms[index].roles["state"], governing[index]
        if cue == "unclaimed" or (state in _AS_USUAL and cue == "absent"):
            continue
        status = "negative" if state in _AS_USUAL else _STATUS[cue]
        finding, _, kind = _finding_of(terms, index, organ).partition(".")
        yield Mention(
            finding,
            "uncertain" if state == "borderline" and status == "positive" else status,
            min(terms[index].start, terms[organ].start),
            max(terms[index].end, terms[organ].end),
            grade=None if state == "normal" else one_value(qualifiers[index], "grade", "mixed"),
            is_partial=terms[index].has("partial"),
            kind=kind,
        )


def _finding_of(terms: Sequence[Term], state: int, organ: int) -> str:
    """Return the finding that this state of this organ affirms or denies, or "" if none."""
    findings = vocabulary("findings")["organs"].get(terms[organ].roles["organ"], {})
    name = terms[state].roles["state"]
    return str(findings.get(name, "" if name == "midline" else findings.get("enlarged", "")))

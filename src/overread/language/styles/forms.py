"""Rewrite a form's check boxes, one-letter answers and lists of attributes."""

import re
from collections.abc import Iterator

from overread.language.styles.records import (
    BREAK,
    Field,
    has_role,
    key_kind,
    plain,
    sentences_of,
    verdict,
)
from overread.language.styles.rewriting import Edit, Piece

_TICKED = r"\[[xX\u2713\u2714]\]|\([xX]\)|[\u2611\u2612\u2705\u2713\u2714\u25a0]|\(\+\)|\[\+\]"
_EMPTY = r"\[ ?\]|\( \)|[\u2610\u25a1\u2b1c]"
_CROSSED = r"[\u2717\u2718\u274c\u2716\U0001f6ab]|\([-\u2212]\)|\[-\]"
_BOX = re.compile(rf"(?:(?P<ticked>{_TICKED})|(?P<empty>{_EMPTY})|{_CROSSED})\ufe0f?")
_LINE = re.compile(r"[^\r\n]+")
_ATTRIBUTE = re.compile(r"[\s*#>\d.-]*(?:(?P<key>[\w ]{1,30})\**: *\**)? *(?P<value>.*?)[*:\s]*")
_SHORT_VALUE = re.compile(
    r"(?im)(?<=[a-z*)])(?: ?[:=?]| [-\u2013\u2014] | ?(?:\u2192|[-=]>))[* \t]*"
    r"(?P<value>[yn+\u2212?-]|-1|[01](?:\.\d+)?|null|nil|yes|no)"
    r"(?=\**\.?[ \t]*(?:[,;|(\r]|$)|\. )"
    r"|(?<=[a-z]) (?P<bare>(?-i:[YN])|[+-])(?=[ \t]*(?:[,;\r]|$))"
)
_ELEMENT = re.compile(r"<(?P<key>\w{3,40})>(?P<value>[^<>]{1,200})</(?P=key)>")
_FIRST_CHOICE = re.compile(r"(?i)(?P<label>.*?)[:?]? (?P<choice>yes|no|present|absent) ?")
_REACH = 40


def attribute_lists(text: str) -> Iterator[Edit]:
    """Rewrite a finding's name with lines such as "present: false" nested under it."""
    block: list[Field] = []
    start = end = 0
    for line in (*_LINE.finditer(text), None):
        match = line and len(line[0]) < 200 and _ATTRIBUTE.fullmatch(text, *line.span())
        key = match.span("key") if match and match["key"] else (0, 0)
        if (
            line
            and match
            and block
            and key_kind(plain(text, key)) not in (None, "name")
            and match["key"]
        ):
            block.append(Field(key, match.span("value")))
            end = line.end()
            continue
        if any(
            key_kind(plain(text, field.key)) == "verdict" and verdict(plain(text, field.value))
            for field in block[1:]
        ):
            yield (start, end), ["\n", *sentences_of(text, block)]
        block = []
        if (
            line
            and match
            and (not match["value"] or key_kind(plain(text, key)) == "name" or not match["key"])
        ):
            name = match.span("value") if match["value"] else key
            if name[1] - name[0] < _REACH and has_role(text, name, "finding"):
                block, start = [Field((0, 0), name)], line.start()


def check_boxes(text: str) -> Iterator[Edit]:
    for line in _LINE.finditer(text):
        if not (boxes := list(_BOX.finditer(text, *line.span()))):
            continue
        head = (line.start(), boxes[0].start())
        ends = [*(box.start() for box in boxes[1:]), line.end()]
        after = [(box.end(), end) for box, end in zip(boxes, ends, strict=True)]
        pieces: list[Piece] = []
        if all(plain(text, label) and verdict(plain(text, label).strip(" ,/")) for label in after):
            # "Effusion: [ ] yes [x] no", or "Effusion: (cross) absent".
            picked = [label for box, label in zip(boxes, after, strict=True) if not box["empty"]]
            pieces = [head, ":" * (":" not in text[slice(*head)]), *picked[:1]] if picked else []
        elif (first := _FIRST_CHOICE.fullmatch(text, *head)) and len(boxes) > 1:
            # "Effusion: yes [ ] no [x]".
            choices = zip(boxes, [first.span("choice"), *after], strict=False)
            picked = [label for box, label in choices if box["ticked"]]
            pieces = [first.span("label"), ": ", picked[0]] if picked else []
        elif has_role(text, head, "finding") and not re.search(r"\w", plain(text, after[-1])):
            for box, label in zip(boxes, [head, *after], strict=False):
                pieces += [label, ":" * (":" not in text[slice(*label)][-4:])]
                pieces += [" yes" if box["ticked"] else " none", BREAK]
        elif has_role(text, head, "finding", "organ") and len(boxes) == 1:
            pieces = [
                head,
                ""
                if _gives_verdict(text, after[0])
                else " yes, "
                if boxes[0]["ticked"]
                else " none, ",
                after[0],
            ]
        else:
            pieces = [head, BREAK]
            for box, label in zip(boxes, after, strict=True):
                if box["ticked"] or (not box["empty"] and _gives_verdict(text, label)):
                    pieces += [label, BREAK]
                elif not _gives_verdict(text, label):
                    pieces += ["no ", label, BREAK]
        yield line.span(), pieces


def _gives_verdict(text: str, label: tuple[int, int]) -> bool:
    """Tell whether the label gives a verdict itself, as "No effusion" and "Heart normal" do."""
    return has_role(text, label, "before", "after", "state", "yes")


def short_values(text: str) -> Iterator[Edit]:
    matches = sorted((*_SHORT_VALUE.finditer(text), *_ELEMENT.finditer(text)), key=re.Match.start)
    position = 0
    for match in matches:
        if match.start() < position:
            continue
        if match.re is _ELEMENT:
            if has_role(text, match.span("key"), "finding", "organ"):
                yield (
                    match.span(),
                    sentences_of(text, [Field(match.span("key"), match.span("value"))]),
                )
                position = match.end()
            continue
        label = re.split(r"[\n,;.]", text[max(match.start() - _REACH, 0) : match.start()])[-1]
        value = verdict((match["value"] or match["bare"]).lower()) or "possible"
        if has_role(label, (0, len(label)), "finding"):
            yield match.span(), [f"{'?' if match[0][0] == '?' else ':'} {value}"]
            position = match.end()

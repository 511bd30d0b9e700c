"""Split hard-wrapped reports and Markdown into sentences and words."""

import re

BULLET = r"(?:[-+*\u2022\u2013\u2014\u25cf\u25e6](?=\s)|\u2022|\(?\d{1,2}[.)](?!\d))"
_GAP = re.compile(r"(?P<stop>[.!?]+[\"'\u201d)*]*)|(?:\r\n?|\n)\s*| (?=\u2022)")
_ABBREVIATION = re.compile(r"(?i)\b(?:vs|dr|approx|e\.g|i\.e|a\.m|p\.m|cf|incl|[rl]t|poss|prob)$")
_NUMBERED = re.compile(r"[\s*#(]*\d{1,2}")
_NEW_BLOCK = re.compile(rf"{BULLET}|[#|>{{\"]|\*\*|[A-Z][\w ()/-]{{1,40}}\**:")
# A proper name is capitalised in mid-sentence too.
_CAPITALISED = re.compile(r"(?!Swan|Port-|Dob|Kerley|Hickman)[A-Z] ?[a-z]")
_UNFINISHED = re.compile(
    r"(?i)(?:,|\b(?:an?|and|any|are|focal|for|in|is|not?|of|or|the|to|with|without|of new))[ \t]*$"
)
_ENDS_BLOCK = re.compile(r"(?::[* \t]*|\|[ \t]*)$")
_HEADING = re.compile(r"\s*#")
_WORD = re.compile(r"[^\W_]")
_MARKUP = re.compile(
    r"(?P<block><br ?/?>|</(?:p|li|h\d|tr|div)>)|(?P<line>\\n)"
    r"|</?(?:[bipu]|em|strong|[uo]l|li|h\d|div|span)>|\x1b\[[\d;]{0,20}m"
)
# The furthest that a rule looks back, which keeps the time linear.
_REACH = 16


def without_markup(text: str) -> str:
    """Blank out HTML tags, colour codes and escaped newlines, keeping the text's length."""
    breaks = {"block": "\n\n", "line": "\n"}
    return _MARKUP.sub(lambda mark: breaks.get(mark.lastgroup or "", "").ljust(len(mark[0])), text)


def sentences(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each sentence, list item, heading or table row."""
    text = without_markup(text)
    spans = []
    start = 0
    for gap in _GAP.finditer(text):
        if gap["stop"] and _is_full_stop(text, start, gap):
            spans.append((start, gap.end()))
            start = gap.end()
        elif not gap["stop"] and _ends_line(text, start, gap):
            spans.append((start, gap.start()))
            start = gap.end()
    spans.append((start, len(text)))
    return [trimmed(text, span) for span in spans if _WORD.search(text, *span)]


def _is_full_stop(text: str, start: int, gap: re.Match[str]) -> bool:
    position, following = gap.start(), text[gap.end() : gap.end() + 2]
    if gap[0] == "?" and (
        following[:1].isalpha() or not text[max(position - 1, 0) : position].strip()
    ):
        # "?pneumonia" is shorthand for a doubt.
        return False
    if gap[0] != ".":
        return True
    if _ABBREVIATION.search(text, max(start, position - _REACH), position):
        return False
    if position - start < _REACH and _NUMBERED.fullmatch(text, start, position):
        return False
    # Not a decimal point, nor the first stop of "e.g."; but a space is often forgotten.
    return not following[:1].isdigit() and not (following[:1].isalpha() and following[1:] == ".")


def _ends_line(text: str, start: int, gap: re.Match[str]) -> bool:
    """Tell whether a line break was the writer's, rather than made by wrapping."""
    tail = (max(start, gap.start() - _REACH), gap.start())
    if start >= gap.start() or gap[0].count("\n") > 1:
        return True
    if _NEW_BLOCK.match(text, gap.end()) or _ENDS_BLOCK.search(text, *tail):
        return True
    if _HEADING.match(text, start, start + _REACH):
        return True
    return bool(_CAPITALISED.match(text, gap.end())) and not _UNFINISHED.search(text, *tail)


def trimmed(text: str, span: tuple[int, int]) -> tuple[int, int]:
    """Shrink a span until it has no white space at either end."""
    part = text[slice(*span)]
    start = span[1] - len(part.lstrip())
    return start, start + len(part.strip())


def words(text: str) -> list[str]:
    """Return the words in lower case, as lengths and corpus measures count them."""
    return re.findall(r"[^\W_]+", text.lower())

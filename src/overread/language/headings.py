"""Work out how a heading, or a lead-in such as "No evidence of:", governs what follows it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from overread.language.scope import open_cue
from overread.language.sections import FINAL_REPORT, section_of
from overread.language.sentences import BULLET, sentences
from overread.language.terms import read_terms, vocabulary

TITLE = re.compile(rf"#.*|(?:{BULLET} *)?\*\*[^*]+\*\*")
_ITEM = re.compile(BULLET)
_HEADING = re.compile(
    rf"(?:{BULLET}|[#*_\s]){{0,12}}(?P<name>[A-Za-z][A-Za-z ()/-]{{2,40}})"
    r"[*_]{0,3}(?:(?P<colon>:)[*_]{0,3}|$)"
)
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
# Sections of one sentence, after which a report can go on without a heading.
_BRIEF = ("comparison", "comparisons", "exam", "examination", "study", "technique")


@dataclass
class _HeadedSpan:
    # An entry of cues.yaml, or None where findings are plainly asserted.
    cue: str | None = None
    is_brief: bool = False
    # None until its first sentence.
    is_list: bool | None = None

    def holds(self, gap: str, *, is_item: bool, is_titled: bool) -> bool:
        """Tell whether the next sentence is still in this section: one list or one paragraph."""
        is_apart = bool(_BLANK_LINE.search(gap))
        if self.is_list is None:
            return not (self.is_brief and is_apart)
        if self.is_list and is_item:
            return True
        return not (
            self.is_brief or is_apart or (is_titled and "\n" in gap) or self.cue == "absent"
        )


def under_headings(text: str) -> Iterator[tuple[int, int, str | None]]:
    """Yield each sentence without its heading, and the cue that its section puts on it."""
    # A wet read or an addendum can stand before the final report.
    begin = max((match.end() for match in FINAL_REPORT.finditer(text)), default=0)
    last_break = max(match.start() for match in re.finditer(rf"^|:|{_BLANK_LINE.pattern}", text))
    section, previous, has_described = _HeadedSpan(), 0, False
    for start, end in sentences(text):
        start = max(start, begin)
        gap, previous = text[previous:start], end
        heading = _HEADING.match(text, start, end)
        is_item = bool(_ITEM.match(text, start))
        is_titled = bool(TITLE.fullmatch(text, start, end) or (heading and heading["colon"]))
        if heading and (opened := _opened_by(heading)):
            section, start = opened, heading.end()
            # With nothing to end it, "Indication:" would swallow the whole report.
            if section.cue == "unclaimed" and start > last_break and not has_described:
                section.is_brief = True
        elif not section.holds(gap, is_item=is_item, is_titled=is_titled):
            section = _HeadedSpan()
        if start >= end:
            continue
        yield start, end, section.cue
        has_described = has_described or section.cue != "unclaimed"
        if section.is_list is None:
            section.is_list = is_item
        if section.cue is None and text[start:end].rstrip("*_ ").endswith(":"):
            section = _HeadedSpan(open_cue(read_terms(text, start, end)[:-1]))


def heading_cue(name: str) -> str | None:
    """Return the cue that a heading puts on its section. `name` is in lower case."""
    for cue, names in vocabulary("cues")["headings"].items():
        if name in names:
            return None if cue == "asserted" else str(cue)
    return "unclaimed" if section_of(name) == "other" else None


def _opened_by(heading: re.Match[str]) -> _HeadedSpan | None:
    name = " ".join(heading["name"].lower().replace("-", " ").split())
    for cue, names in vocabulary("cues")["headings"].items():
        # A bare "Absent" is the value of the label above it.
        if name in names and (cue != "absent" or heading["colon"] or "#" in heading[0]):
            return _HeadedSpan(None if cue == "asserted" else cue)
    if (section := section_of(name)) is None:
        return None
    return _HeadedSpan("unclaimed" if section == "other" else None, name in _BRIEF)

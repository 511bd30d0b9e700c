"""Rewrite a report in any style as plain sentences and labels such as "Effusion: none"."""

from overread.language.styles import forms, json_text, shorthand, tables
from overread.language.styles.rewriting import Rewritten

_PASSES = (
    json_text.edits,
    tables.from_html,
    tables.edits,
    forms.attribute_lists,
    forms.check_boxes,
    forms.short_values,
    shorthand.edits,
)


def as_prose(text: str) -> Rewritten:
    rewritten = Rewritten(text, range(len(text)))
    for edits in _PASSES:
        rewritten = rewritten.with_edits(edits(rewritten.text))
    return rewritten

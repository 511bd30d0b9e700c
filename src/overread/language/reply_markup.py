"""Reduce a reply to plain text. An answer in a box, a tag or a JSON field becomes a label."""

import re
import unicodedata

_LATEX = re.compile(r"\\(?:text(?:bf|it|rm|tt)?|math(?:bf|rm|it)|mbox)\s*\{([^{}]*)\}")
_TAGS = "final_answer|final|answer|verdict|conclusion|result"
_BOX = re.compile(
    r"\\(?:boxed|fbox)\s*\{+([^{}]{0,200})\}+|<\|begin_of_box\|>([^<]{0,200})<\|end_of_box\|>"
    rf"|<(?:{_TAGS})>\s*([^<]{{0,200}})(?:</(?:{_TAGS})>|$)|\[\[(\w{{1,20}})\]\]",
    re.I,
)
_FIELD = re.compile(
    r"""(["'])(?P<key>[\w ?-]{1,60})\1\s*:\s*"""
    r"""(?P<value>"(?:[^"\\]|\\.)*"?|'[^'\n]*'?|[\w.]+)?"""
)
# The keys that may hold the answer, the surest first. `"confident": true` is none of them.
_KEYS = [
    re.compile(pattern)
    for pattern in (
        r"final ?(?:answer|verdict|decision)?",
        r"(?:the |my |correct )?(?:answer|verdict|choice|option)",
        r"(?:is )?(?:the )?(?:(?:statement|claim) )?(?:is )?"
        r"(?:true|correct|accurate|valid|supported|(?P<opposite>false|incorrect|wrong))"
        r"|truth(?: value)?",
        r"decision|judge?ment|conclusion|prediction|result|response|label|output|assessment",
    )
]
_OPPOSITES = {"true": "false", "false": "true", "yes": "no", "no": "yes"}
_UNPICKED = re.compile(r"~~[^~\n]{1,40}~~|(?:\[ \]|\( \)|\u2610) ?\w+")
_DECORATION = re.compile(
    r"\x1b\[[\d;]*m|```\w*|\[[xX]\]|\\[\[\]()]|[*`#$\u200b\ufeff]|(?<!\w)'|'(?!\w)"
    r"|(?<![^\W_])_+|_+(?![^\W_])|</?(?:b|i|em|strong)>"
)
_TOKEN = re.compile(r"<\|?/?[\w|]{1,30}>")


def plain_reply(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
    text = _from_json(re.sub("[\u201c\u201d]", '"', text))
    text = _BOX.sub(
        lambda box: f"\nFinal answer: {''.join(box.groups(''))}\n", _LATEX.sub(r"\1", text)
    )
    text = _TOKEN.sub("\n", _DECORATION.sub("", _UNPICKED.sub("", text)))
    return re.sub(r"\s+", lambda space: "\n" if "\n" in space[0] else " ", text).strip()


def _from_json(text: str) -> str:
    """Replace a reply's JSON with a label that holds its answer.

    The fields are matched by pattern, because the JSON is often cut off or written as Python, and
    because a JSON parser would keep only the last of two answers that disagree.
    """
    start, end = text.find("{"), text.rfind("}") + 1 or len(text)
    fields = list(_FIELD.finditer(text, start)) if start >= 0 else []
    if not fields:
        return text
    answers: set[str] = set()
    for keys in _KEYS:
        answers = answers or {answer for field in fields if (answer := _answer(field, keys))}
    label = f"Final answer: {' or '.join(sorted(answers))}" if answers else ""
    return f"{text[:start]}\n{label}\n{text[end:] if end >= fields[-1].end() else ''}"


def _answer(field: re.Match[str], keys: re.Pattern[str]) -> str:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", field["key"]).strip().lower()
    value = (field["value"] or "").strip("\"'").replace("\\n", "\n")
    if not (key := keys.fullmatch(name)) or (name in _OPPOSITES and value[:1].isdigit()):
        return ""
    return _OPPOSITES.get(value.lower(), "") if key.groupdict().get("opposite") else value

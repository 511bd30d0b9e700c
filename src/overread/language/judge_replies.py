"""Pass a case to the judge as data, and check its reply."""

import json
import re
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from overread.language.sentences import words

_MAX_ITEMS, _MAX_QUOTE = 8, 160
_OPENING = re.compile(r"\s*(?:```(?:json)?\s*)?", re.I)
# What JSON leaves bare: rarer line breaks, and the start of a chat template's own tokens.
_MARKS = re.compile(r"[<\x85\u2028\u2029]|\[(?=/?[A-Z_]+\])")


class ReplySchema(BaseModel):
    model_config = ConfigDict(strict=True)


def json_schema(reply: type[ReplySchema]) -> str:
    """Write the JSON Schema that a judge's reply is held to. Request ids depend on this text."""
    return json.dumps(_bounded(reply.model_json_schema()))


def _bounded(schema: Any) -> Any:
    """Require every field and limit every length, so that a reply has to end."""
    if not isinstance(schema, dict):
        return schema
    bounded = {
        key: _bounded(value) for key, value in schema.items() if key not in ("title", "default")
    }
    if bounded.get("type") == "object":
        return bounded | {"required": list(bounded["properties"]), "additionalProperties": False}
    if bounded.get("type") == "array":
        return bounded | {"maxItems": _MAX_ITEMS}
    is_free_text = bounded.get("type") == "string" and "enum" not in bounded
    return bounded | {"maxLength": _MAX_QUOTE} if is_free_text else bounded


_Schema = TypeVar("_Schema", bound=ReplySchema)


def as_data(case: object) -> str:
    """Write a case as one line of JSON, so that no text in it can end it or start a heading."""
    return _MARKS.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(case, ensure_ascii=False))


def read_reply(reply: str, schema: type[_Schema]) -> _Schema | str:
    """Return the validated reply, or the reason why it is not valid.

    The reply must start with its JSON, because JSON further on may only echo the case. Nothing is
    repaired: a broken reply is no verdict.
    """
    opening = _OPENING.match(reply)
    try:
        value, end = json.JSONDecoder(object_pairs_hook=_distinct).raw_decode(
            reply, opening.end() if opening else 0
        )
    except (ValueError, RecursionError):
        return "not_json"
    if f'"{next(iter(schema.model_fields))}"' in reply[end:]:
        return "wrong_schema"
    try:
        return schema.model_validate(value)
    except ValidationError:
        return "wrong_schema"


def quoted(quote: str, text: str) -> re.Match[str] | None:
    """Find a quotation in a text, as whole words in any case and with any spacing."""
    pattern = r"\s+".join(map(re.escape, quote.split()))
    start, end = (
        r"\b" if re.match(r"\w", edge) else "" for edge in (quote.strip()[:1], quote.strip()[-1:])
    )
    return re.search(start + pattern + end, text, re.I) if words(quote) else None


def _distinct(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is there twice")
    return members

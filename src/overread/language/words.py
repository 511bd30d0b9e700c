"""What counts as a word, for lengths and for every corpus measure alike."""

import re


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())

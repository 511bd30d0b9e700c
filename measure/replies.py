"""Score the rules, the entailment model and both on reading replies that real models wrote.

Multiple choice is held against the letter that the model gave when it was asked again. Prose is
made from replies that open with "Yes," or "No,": that word is taken off, and is the right reading.
Each is also paired with another question, to which it should give no verdict.
"""

import argparse
import hashlib
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from string import ascii_uppercase

from overread.config.settings import Settings
from overread.language.answers import parse_answer
from overread.language.entailment import load_reader, premise_of
from overread.language.letters import read_letter

_OPENS = re.compile(r"(Yes|No)[,.] +(\w.{20,})", re.S)
_WORDS = {True: "yes", False: "no", None: None}


def is_held_out(key: str) -> bool:
    """Tell whether a reply is held out. The rules were written on the other half."""
    return hashlib.sha256(key.lower().strip().encode()).digest()[0] >= 128


def records(path: Path) -> Iterator[dict]:
    """Read a file of JSON, which may be a list, lines, or objects end to end."""
    text, at = path.read_text(), 0
    while (at := text.find("{", at)) >= 0:
        record, at = json.JSONDecoder().raw_decode(text, at)
        yield record


def choices(path: Path) -> None:
    counts = Counter()
    for row in (row for row in records(path) if is_held_out(row["id"])):
        letters = ascii_uppercase[: len(row["choices"])]
        read = read_letter(row["reasoning"], list(letters), row["choices"])
        # Only a second turn that names one letter is taken as the truth.
        named = set(re.findall(r"\(([A-J])\)|^\W*([A-J])\b(?! \w)", row["second_turn"]))
        if len(given := {"".join(letters) for letters in named}) == 1:
            counts[
                "unread" if read not in letters else "agrees" if read in given else "differs"
            ] += 1
    print(f"multiple choice: {dict(counts)}")


def prose(paths: list[Path], model: str) -> None:
    rows = [
        (row["question"], row.get("answer_pred") or row.get("model_answer") or "")
        for path in paths
        for row in records(path)
        if is_held_out(row["question"])
    ]
    asked = [
        (question, opening[2][0].upper() + opening[2][1:], opening[1].lower())
        for question, reply in rows
        if (opening := _OPENS.match(reply)) and " or " not in question
    ]
    others = random.Random(0).sample(asked, len(asked))
    crossed = [(a[0], b[1], None) for a, b in zip(asked, others, strict=True) if a[0] != b[0]]
    learned = load_reader(model)

    def rules(question: str, reply: str) -> str | None:
        return read if (read := parse_answer(reply, question=question)) in ("yes", "no") else None

    def alone(question: str, reply: str) -> str | None:
        return _WORDS[learned(reply, question)]

    def both(question: str, reply: str) -> str | None:
        if parse_answer(reply, question=question) != "unparseable":
            return rules(question, reply)
        return alone(question, premise) if (premise := premise_of(reply, question)) else None

    for name, reader in ("rules", rules), ("entailment alone", alone), ("both", both):
        start = time.monotonic()
        real, other = (_tally(reader, cases) for cases in (asked, crossed))
        seconds = (time.monotonic() - start) / (len(asked) + len(crossed))
        print(
            f"{name}: of {len(asked)} replies, {real['right']} are read right and {real['wrong']}"
            f" wrong. {other['wrong']} of {len(crossed)} answer another question."
            f" {1000 * seconds:.1f} ms each."
        )


def _tally(reader: Callable[[str, str], str | None], cases: list[tuple]) -> Counter:
    read = ((reader(question, reply), truth) for question, reply, truth in cases)
    return Counter("right" if said == truth else "wrong" for said, truth in read if said)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("choices", type=Path, help="with id, choices, reasoning and second_turn")
    parser.add_argument("prose", type=Path, nargs="*", help="with question and answer_pred")
    parser.add_argument("--model", default=Settings().entailment_model)
    options = parser.parse_args()
    choices(options.choices)
    if options.prose:
        prose(options.prose, options.model)


if __name__ == "__main__":
    main()

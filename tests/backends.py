"""Back ends as a third party would write them, which show what they were given."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from overread.core.errors import OverreadError
from overread.core.hashing import bytes_digest, digest, draw
from overread.models import Answer, Backend

CALLS = []


class Recorder(Backend):
    def identify(self, name, seed, folder, store):
        return {"name": name}

    def load(self, identity, folder):
        return _Recording()


class VolumeRecorder(Recorder):
    takes_volumes: ClassVar[bool] = True


@dataclass
class _Recording:
    scoring_path: str = "plain"

    def answer(self, pictures, questions):
        CALLS.append((pictures, questions))
        # Coarse, so that there are ties between answers, and some at exactly a half.
        return [Answer(round(draw(len(pictures), each.prompt), 2)) for each in questions]

    def answer_volume(self, arrays, questions):
        return self.answer(arrays, questions)


class Logged(Recorder):
    """Slow, and leaves a line in a file for each question, from whichever process it is in."""

    calls: str
    seconds: float = 0

    def load(self, identity, folder):
        if not Path(self.calls).parent.exists():
            raise OverreadError(f"there is no folder for {self.calls}")
        return _Logging(self)


@dataclass
class _Logging:
    backend: Logged
    scoring_path: str = "plain"

    def answer(self, pictures, questions):
        time.sleep(self.backend.seconds)
        seen = bytes_digest(pictures[0].tobytes()) if pictures else "blind"
        answers = [Answer(draw(seen, each.prompt)) for each in questions]
        with Path(self.backend.calls).open("a") as file:
            file.write("".join(f"{seen} {digest(each.prompt)}\n" for each in questions))
        return answers

"""Back ends as a third party would write them, which show what they were given."""

from dataclasses import dataclass
from typing import ClassVar

from overread.hashing import draw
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

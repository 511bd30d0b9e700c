"""A scripted back end that also says where a finding is, written against commit 17a392c.

It stands for a user's own code, so change it only by the changelog's upgrade steps.
"""

from overread.models import Answer
from tests.released.backends import Script, Scripted, chance, pick

PLACES = {
    "bounding box": ("[0.1, 0.2, 0.5, 0.7]", "[0.5, 0.3, 0.9, 0.8]", "None"),
    "six regions": ("1", "4", "5", "None"),
    "How large": ("About 3 cm.", "There is none."),
    "changed": ("It has grown since then.", "No earlier study was supplied."),
}


class Pointing(Scripted):
    def load(self, identity, folder):
        return _Pointing(super().load(identity, folder).backend)


class _Pointing(Script):
    def _answer(self, shown, question):
        for words, replies in PLACES.items():
            if question.generation and not question.generation.prefill and words in question.prompt:
                return Answer(text=pick(replies, chance(shown), question.prompt))
        return super()._answer(shown, question)

"""A model that answers from a process of its own."""

import json
import subprocess
import time
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL.Image import Image

from overread.core.answers import Answer
from overread.core.decodings import GREEDY
from overread.core.errors import OverreadError, UsageError
from overread.core.questions import GenerationParams, Question
from overread.core.scratch import scratch_folder
from overread.inference.load_errors import NO_MEMORY, load_error
from overread.inference.own_code import FAMILIES

_WORKER = Path(__file__).with_name("worker.py")
_UNSUPPORTED = "a model that runs by its own code writes only greedily, and from the reply's start"


class OwnProcess:
    scoring_path = "own_code"

    def __init__(
        self, python: Path, setup: dict[str, Any], replies: GenerationParams | None
    ) -> None:
        """Start the process.

        `replies` says how to write a verdict, if it is not read from logits.
        """
        self._replies, pipe = replies, subprocess.PIPE
        try:
            self._process = subprocess.Popen([python, _WORKER], stdin=pipe, stdout=pipe, text=True)
        except OSError as error:
            raise UsageError(
                f"{python} cannot be run ({error.strerror}); give an environment's bin/python as"
                " 'python'"
            ) from None
        weakref.finalize(self, _end, self._process)
        cure = (
            f"its code was written for transformers {FAMILIES[setup['family']]}, so install that"
            " and torch in an environment of its own, and name that one's bin/python as 'python'"
        )
        reply = self._call(setup) or {"error": f"{python} ended; see the log"}
        if said := reply.get("error"):
            kind = ImportError if said.startswith(("Import", "ModuleNotFound")) else RuntimeError
            raise load_error(setup["location"], kind(said), cure)

    def answer(self, pictures: Sequence[Image], questions: Sequence[Question]) -> list[Answer]:
        with scratch_folder() as folder:
            paths = [f"{folder}/{number}.png" for number in range(len(pictures))]
            for picture, path in zip(pictures, paths, strict=True):
                picture.save(path, compress_level=1)
            return [self._ask(paths, question) for question in questions]

    def _ask(self, paths: list[str], question: Question) -> Answer:
        generation, start = question.generation or self._replies, time.perf_counter()
        if generation and (generation.prefill or generation.decoding != GREEDY):
            return Answer(text=_UNSUPPORTED, status="unsupported")
        if question.conversation:
            return Answer(
                text="a model that runs by its own code takes one turn", status="unsupported"
            )
        limit = generation and generation.max_tokens
        reply = self._call({"paths": paths, "prompt": question.prompt, "max_tokens": limit})
        if not reply or "error" in reply:
            raise OverreadError(reply.get("error") or f"its process ended; perhaps {NO_MEMORY}")
        return Answer(**reply, seconds=time.perf_counter() - start)

    def _call(self, asked: dict[str, Any]) -> dict[str, Any]:
        """Send one message and return the reply, which is empty if the process has ended."""
        assert self._process.stdin and self._process.stdout, "it was started with pipes"
        try:
            print(json.dumps(asked), file=self._process.stdin, flush=True)
        except BrokenPipeError:
            return {}
        return dict(json.loads(self._process.stdout.readline() or "{}"))


def _end(process: subprocess.Popen[str]) -> None:
    process.kill()
    process.communicate()

"""At which of four diagnostic steps does a model accept a false statement?"""

from overread.benchmarks.steps.grading import grade
from overread.benchmarks.steps.statements import build

__all__ = ["build", "grade"]

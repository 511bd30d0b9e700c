"""At which of four diagnostic steps does a model accept a false statement?"""

from overread.core.registry import lazy

# With these two, this module fits `overread.benchmarks.Benchmark`.
build = lazy("overread.benchmarks.steps.adapter:build")
grade = lazy("overread.benchmarks.steps.adapter:grade")

"""The safety layer: several models' answers for a new film in, one set of findings out."""

from overread.benchmarks.reports.safety import SafetyLayer, Screening, load_safety_layer, screen

__all__ = ["SafetyLayer", "Screening", "load_safety_layer", "screen"]

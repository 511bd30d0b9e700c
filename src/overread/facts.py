"""What a source or back end of an earlier release imports from here."""

from overread.core.facts import OWN, STUDY, Fact, Study

__all__ = ["OWN", "STUDY", "Fact", "Study"]

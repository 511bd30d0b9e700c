"""Name the regression gate's verdicts, which docs/reference/statuses.md explains."""

WORSE, TRADED, INCONCLUSIVE = "worse", "traded", "inconclusive"
BETTER, NOT_WORSE, UNCHANGED = "better", "not_worse", "unchanged"
# Only a night gives these two.
NO_BASELINE, NOT_SCORED = "no_baseline", "not_scored"
REGRESSED = (WORSE, TRADED)

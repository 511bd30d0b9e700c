"""Check a run's tables with Great Expectations. Each benchmark adds suites from its folder."""

import os

# Read when Great Expectations is first imported.
os.environ["GX_ANALYTICS_ENABLED"] = "false"

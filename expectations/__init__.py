"""The gate's Great Expectations suites, one for each table."""

import os

# Read when Great Expectations is first imported.
os.environ["GX_ANALYTICS_ENABLED"] = "false"

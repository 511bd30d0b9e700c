"""The gate, in Great Expectations. Each benchmark adds suites from its own folder."""

import os

# Read when Great Expectations is first imported.
os.environ["GX_ANALYTICS_ENABLED"] = "false"

"""Check a run's tables with Great Expectations. Each benchmark adds suites from its folder."""

import logging
import os

# Read when Great Expectations is first imported.
os.environ["GX_ANALYTICS_ENABLED"] = "false"
# It logs hundreds of lines about itself, some of them on import. The gate logs what failed.
_library_log = logging.getLogger("great_expectations")
_library_log.addHandler(logging.NullHandler())
_library_log.propagate = False

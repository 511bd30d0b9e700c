"""Where is it? A model that names a finding and points at the wrong lung has hallucinated."""

"""The config's table `[regression]`."""

from overread.section import Section


class RegressionSettings(Section):
    pass

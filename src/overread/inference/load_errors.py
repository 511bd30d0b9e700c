"""Naming the true cause when a model does not load."""

import re
from collections.abc import Iterator

from overread.core.errors import OverreadError, one_line

GATED = (
    "it is gated, so accept its terms on its Hub page, and set HF_TOKEN to a token of that account"
)
NO_MEMORY = (
    "there is not enough memory, so give it more, or set a smaller 'dtype', 'quantisation' or"
    " 'device_map'"
)
_PACKAGE = re.compile(
    r"No module named '(\w+)|requires the (\w+) library|not found in your environment: (\w+)"
    r"|pip install ([\w-]+)(?![\w=-])"
)
_UNKNOWN = re.compile(r"does not recognize this architecture|Unrecognized (configuration|model)")
_OFFLINE = ("LocalEntryNotFoundError", "OfflineModeIsEnabled")


def load_error(name: str, error: BaseException, cure: str) -> OverreadError:
    """Explain why a model did not load. `cure` is used if the cause is none of the usual ones."""
    from overread.inference.hardware import is_out_of_memory

    chain = list(_causes(error))
    kinds = {type(cause).__name__ for cause in chain}
    said = " ".join(str(cause) for cause in chain)
    package = next((_PACKAGE.search(str(e)) for e in chain if isinstance(e, ImportError)), None)
    if "GatedRepoError" in kinds:
        cure = GATED
    elif any(map(is_out_of_memory, chain)):
        cure = NO_MEMORY
    elif "No space left on device" in said:
        cure = "the disk is full, so free some of it, or move HF_HOME"
    elif "trust_remote_code=True" in said:
        cure = "it brings code of its own, so read that and set trust_remote_code = true"
    elif package and (missing := next(filter(None, package.groups())).lower()) != "transformers":
        cure = f"the package '{missing}' is missing, so install it"
        cure += ", in the release that was built with your torch" * (missing == "torchvision")
    elif _UNKNOWN.search(said):
        cure = f"this transformers does not know its architecture, so upgrade that; {cure}"
    elif kinds.intersection(_OFFLINE):
        cure = "a file is not in the cache and the Hub did not give it, so load it once online"
    return OverreadError(f"{name} cannot be loaded ({one_line(error)}); {cure}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__

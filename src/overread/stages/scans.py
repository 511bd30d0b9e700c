"""Opening a study's scan again, after its facts were read."""

from overread.errors import BadInputError
from overread.imaging.scan import Scan, hashes
from overread.sources import Entry, Source
from overread.sources.remote import Remote


def reopened(source: Source, remote: Remote, entry: Entry, content_hash: str) -> Scan | None:
    """None if its files have changed or gone."""
    try:
        with remote.fetched(entry) as local:
            scan = source.open_scan(local)
    except (BadInputError, OSError):
        return None
    return scan if hashes(scan)[1] == content_hash else None

"""One question about one picture, outside any benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from overread.errors import OverreadError, UsageError
from overread.hashing import digest
from overread.imaging.film import read_film
from overread.imaging.flat_masks import Mask, dilated, from_png, outlined, read_mask
from overread.imaging.render import fitted_film
from overread.language.answers import without_thoughts
from overread.models import Backend, Question, Region, Writing, weights
from overread.models.decoding import proposals
from overread.models.decoding.settings import REFERENCE, Cast, RegionSettings
from overread.store import Store, open_store


@dataclass(frozen=True)
class Reply:
    text: str
    # What the model was shown, with the region outlined if the decoder has one.
    picture: Image.Image
    region: Mask | None
    seconds: float | None
    n_passes: int | None
    is_cut_off: bool


def ask_model(
    backend: Backend,
    image: Path | Image.Image,
    question: str,
    *,
    max_tokens: int,
    mask: Path | None,
    regions: RegionSettings,
    folder: Path,
    location: str | None = None,
) -> Reply:
    """Under the back end's one decoding. `location` is a store that it needs something from."""
    (decoding,) = backend.decodings
    method = backend.methods.get(decoding)
    if not question.strip() or max_tokens < 1:
        raise UsageError("give a question, and at least 1 token for its answer")
    if not backend.writes or backend.is_control or backend.is_recorded:
        raise UsageError(f"a {backend.kind} model cannot answer a new question; name another")
    kind = method.region_kind if method else None
    if (kind == REFERENCE and not mask) or (mask and not kind):
        raise UsageError(f"'{decoding}' {'takes no' if mask else 'needs a'} mask; see --mask")
    backend.check_privacy(["your picture"])
    if not isinstance(image, Image.Image):
        image = read_film(image, chest_only=False, keeps_colour=True)
    picture = fitted_film(image)
    with TemporaryDirectory() as scratch:
        store = open_store(location or scratch, create=not location)
        identity = backend.identify("", 0, folder, store)
        backend.fetch(identity, store)
        found = _regions(picture, mask, regions, folder, store) if kind else []
    writing = Writing(max_tokens, decoding, int(digest(question)[:15], 16))
    asked = Question("", question, writing=writing, decoding=decoding, regions=found)
    (answer,) = backend.load(identity, folder).answer([picture], [asked])
    if answer.status != "ok":
        raise OverreadError(f"the model gave no answer: {answer.text}")
    region = next(
        (from_png(each.png) for each in found if each.region_id == answer.region_id), None
    )
    if region is not None:
        region = dilated(region, method.min_area) if isinstance(method, Cast) else region
        picture = outlined(picture, region)
    text = without_thoughts(answer.text or "")
    return Reply(text, picture, region, answer.seconds, answer.n_passes, bool(answer.is_cut_off))


def _regions(
    picture: Image.Image, mask: Path | None, settings: RegionSettings, folder: Path, store: Store
) -> Sequence[Region]:
    if mask:
        if not (own := read_mask(mask)).any():
            raise UsageError(f"{mask}: the mask is empty; paint the region white")
        return [Region.of(own)]
    pinned = weights.pin(settings.segmenter, None, folder, store)
    location = weights.locate(pinned, settings.segmenter, folder)
    sam = proposals.load_sam(*location, settings.points_per_side)
    return [Region.of(each.mask) for each in proposals.propose(picture, sam, settings.max_regions)]

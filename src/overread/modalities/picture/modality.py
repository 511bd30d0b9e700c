"""The modality `picture`."""

from PIL import Image

from overread.core.facts import Study
from overread.imaging.flat_masks import Mask
from overread.imaging.hashes import picture_hash
from overread.imaging.view import View
from overread.modalities import Modality
from overread.modalities.picture.render import FILM, boxes_on, fit_film


def _reference_region(film: Image.Image, view: View, study: Study) -> tuple[Mask, str]:
    boxes = (
        [view.film_box] if view.film_box else [b["corners"] for b in study.parts("box").values()]
    )
    return boxes_on(film, boxes), "box"


PICTURE = Modality(
    hashes=lambda film: (picture_hash(film),) * 2,
    render=lambda film, view: [fit_film(film, view)],
    key_view=lambda study: FILM,
    reference_region=_reference_region,
)

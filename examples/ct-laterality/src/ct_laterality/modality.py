"""The modality `plain-ct`. Its scan is one volume of Hounsfield units."""

import numpy as np
from PIL import Image

from overread.core.facts import Study
from overread.core.hashing import digest
from overread.imaging.hashes import volume_hash
from overread.imaging.volume import Volume
from overread.modalities import Modality, View

_SIZE = 512
_WINDOW_HU = (-1000, 400)


def key_view(study: Study) -> View:
    """Choose the axial slice through the lesion."""
    return View("ct", "axial", tuple(study.facts["lesion_centre"]))


def _render(ct: Volume, view: View) -> list[Image.Image]:
    level = round(ct.to_index(view.through_lps_mm or (0, 0, 0))[2])
    # A volume's axes run left, back and up. So the patient's left comes out on the picture's right.
    grey = np.interp(ct.voxels[:, :, level].T, _WINDOW_HU, (0, 255)).astype(np.uint8)
    width_mm, height_mm = ct.spacing_mm[:2] * ct.voxels.shape[:2]
    scale = _SIZE / max(width_mm, height_mm)
    return [Image.fromarray(grey).resize((round(scale * width_mm), round(scale * height_mm)))]


def _hashes(ct: Volume) -> tuple[str, str]:
    voxels = volume_hash(ct)
    return voxels, digest(voxels, ct.affine.round(2).tolist())


PLAIN_CT = Modality(hashes=_hashes, render=_render, key_view=key_view, studies_per_shard=64)

"""Hash decoded pixels and voxels."""

import hashlib

import numpy as np
from PIL import Image

from overread.imaging.volume import Volume


def picture_hash(picture: Image.Image) -> str:
    hashed = hashlib.sha256(f"{picture.mode}{picture.size}".encode())
    # In strips, since a copy of a whole large film costs more than hashing it.
    for top in range(0, picture.height, 64):
        hashed.update(
            picture.crop((0, top, picture.width, min(top + 64, picture.height))).tobytes()
        )
    return hashed.hexdigest()[:32]


def volume_hash(volume: Volume) -> str:
    hashed = hashlib.sha256(f"{volume.voxels.shape}{volume.voxels.dtype}".encode())
    for plane in volume.voxels.T:
        hashed.update(np.ascontiguousarray(plane).data)
    return hashed.hexdigest()[:32]

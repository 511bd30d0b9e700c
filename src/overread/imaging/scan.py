"""What a source hands over: a film or a PET/CT, known by its decoded contents."""

import hashlib

import numpy as np
from PIL import Image

from overread.hashing import digest
from overread.imaging.petct import PetCt
from overread.imaging.volume import Volume

Scan = Image.Image | PetCt


def hashes(scan: Scan) -> tuple[str, str]:
    """Of the film or PET alone, and of all that a view is drawn from.

    Neither depends on the files' names, compression or axis order.
    """
    if not isinstance(scan, PetCt):
        return (picture_hash(scan),) * 2
    pet = _volume_hash(scan.pet)
    ct = None if scan.ct is None else _volume_hash(scan.ct)
    lesions = [
        hashlib.sha256(lesion.indices.astype("<i4").tobytes()).hexdigest()
        for lesion in scan.lesions
    ]
    places = [(each.affine.round(2) + 0.0).tolist() for each in (scan.pet, scan.ct) if each]
    return pet, digest(pet, ct, lesions, places)


def picture_hash(picture: Image.Image) -> str:
    hashed = hashlib.sha256(f"{picture.mode}{picture.size}".encode())
    # In strips, since a copy of a whole large film costs more than hashing it.
    for top in range(0, picture.height, 64):
        hashed.update(
            picture.crop((0, top, picture.width, min(top + 64, picture.height))).tobytes()
        )
    return hashed.hexdigest()[:32]


def _volume_hash(volume: Volume) -> str:
    hashed = hashlib.sha256(f"{volume.voxels.shape}{volume.voxels.dtype}".encode())
    for plane in volume.voxels.T:
        hashed.update(np.ascontiguousarray(plane).data)
    return hashed.hexdigest()[:32]

"""Blank, cover or degrade what lies under a view's marks."""

import numpy as np
import scipy

from overread.imaging.view import View
from overread.imaging.volume import Array

BLANK = "blank"
# Three steps of each; the last leaves no diagnostic content. Blur is a Gaussian's width as a share
# of the picture, noise its deviation in grey levels, and contrast the share that is kept.
DEGRADATIONS = {"blur": (0.006, 0.025, 0.25), "noise": (20, 90, 4000), "contrast": (0.4, 0.1, 0)}


def edited(pixels: Array, view: View) -> Array:
    """Apply a view's edits to pixels, which are grey levels or colours from 0 to 255."""
    if not (view.edit or view.covered):
        return pixels
    if view.edit == BLANK:
        return np.zeros_like(pixels)
    levels = pixels.astype(float)
    height, width = pixels.shape[:2]
    for corners in np.reshape(view.covered or (), (-1, 4)):
        left, top, right, bottom = np.rint(corners.clip(0, 1) * ((width, height) * 2)).astype(int)
        # One fill for the finding and its control, so that the patch says nothing of what it hides.
        levels[top:bottom, left:right] = pixels.mean(axis=(0, 1))
    if view.edit:
        kind, _, step = view.edit.partition("_")
        levels = _degraded(levels, kind, DEGRADATIONS[kind][int(step) - 1])
    return np.asarray(np.rint(levels.clip(0, 255)).astype(pixels.dtype))


def _degraded(levels: Array, kind: str, strength: float) -> Array:
    if kind == "blur":
        sigma = strength * max(levels.shape[:2])
        return np.asarray(scipy.ndimage.gaussian_filter(levels, sigma, axes=(0, 1)))
    if kind == "contrast":
        mean = levels.mean(axis=(0, 1))
        return np.asarray(mean + strength * (levels - mean))
    noise = np.random.default_rng(0).normal(0, strength, levels.shape[:2])
    return np.asarray((levels.T + noise.T).T)

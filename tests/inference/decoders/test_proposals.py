import numpy as np
import pytest
from PIL import Image

from overread.imaging.flat_masks import dilated, read_mask
from overread.inference.region_proposals import Proposal, area_prior, load_sam, propose, screened


def shape(*boxes):
    mask = np.zeros((200, 200), bool)
    for left, top, right, bottom in boxes:
        mask[top:bottom, left:right] = True
    return mask


def test_each_rule_drops_a_mask_just_past_its_limit():
    dots = [(20 * n, 20 * n, 20 * n + 5, 20 * n + 5) for n in range(6)]
    cases = [
        (shape((0, 0, 5, 8)), True),
        (shape((50, 50, 53, 63)), False),
        (shape((0, 0, 200, 120)), True),
        (shape((0, 79, 200, 200)), False),
        (shape(*dots[:5]), True),
        (shape(*dots), False),
        (shape((0, 190, 100, 200)), True),
        (shape((0, 150, 101, 160)), False),
        (shape((0, 0, 200, 109)), False),
        (shape((0, 0, 200, 108)), True),
    ]
    proposals = [Proposal(mask, at, "sam") for at, (mask, _) in enumerate(cases)]
    expected = [at for at, (_, is_kept) in enumerate(cases) if is_kept]
    assert [each.confidence for each in screened(proposals, 16)] == expected
    assert [each.confidence for each in screened(proposals, 2)] == expected[:2]


def test_with_too_few_masks_superpixels_are_ranked_by_the_area_prior():
    square = shape((20, 20, 120, 120))
    picture = Image.fromarray(square.astype(np.uint8) * 200)
    first, best, *others = propose(picture, lambda _: [Proposal(shape((0, 0, 9, 9)), 1, "sam")], 16)
    assert (first.origin, best.origin, len(others)) == ("sam", "slic", 14)
    assert (best.mask == square).mean() > 0.99
    assert area_prior(0.4) == pytest.approx(0.60653, abs=1e-5)
    gaps = [abs(each.mask.mean() - 0.25) for each in (best, *others)]
    assert gaps == pytest.approx(sorted(gaps))


def test_a_small_region_grows_evenly_to_its_least_area():
    grown = dilated(shape((99, 99, 101, 101)), 0.05)
    assert 0.05 <= grown.mean() < 0.052
    assert np.argwhere(grown).mean(0).tolist() == [99.5, 99.5]


@pytest.mark.parametrize(
    ("mode", "level", "name"),
    [("L", 1, "m.png"), ("RGB", 255, "m.jpg"), ("RGBA", 255, "m.png"), ("P", 255, "m.png")],
)
def test_a_mask_is_fitted_as_its_film_is_however_it_was_saved(tmp_path, mode, level, name):
    levels = np.zeros((128, 256), np.uint8)
    levels[:64, 128:] = level
    Image.fromarray(levels).convert(mode).save(tmp_path / name)
    rows, columns = np.nonzero(read_mask(tmp_path / name))
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (128, 255, 256, 511)


@pytest.mark.slow
def test_real_sam_finds_a_disc_where_it_is():
    rows, columns = np.indices((512, 512))
    disc = np.hypot(rows - 140, columns - 380) < 70
    picture = Image.fromarray(np.where(disc, 220, 40).astype(np.uint8))
    found = propose(picture, load_sam("facebook/sam-vit-base", None, 6), 16)
    overlaps = [(e.mask & disc).sum() / (e.mask | disc).sum() for e in found if e.origin == "sam"]
    assert max(overlaps) > 0.9

"""Made-up films of several shapes. A finding is a bright square, so that pixels can be read."""

import base64
import csv
import io

import numpy as np
from PIL import Image

from overread.core.hashing import draw

FINDINGS = ("pneumothorax", "lung_lesion")
SHAPES = ((256, 256), (320, 200), (180, 300))
# The grey of each finding's square.
GREYS = dict(zip(FINDINGS, (250, 180), strict=True))


def finding_of(patient):
    return FINDINGS[patient % 2]


def write_films(folder, count):
    """Returns the source's table of the config."""
    (folder / "masks").mkdir(parents=True)
    rows = [("image", "patient", "view", *FINDINGS)]
    masks = [("image", "structure", "mask")]
    for patient in range(count):
        width, height = SHAPES[patient % 3]
        pixels = np.random.default_rng(patient).integers(40, 60, (height, width), np.uint8)
        across = 0.08 + 0.15 * draw("x", patient) + 0.5 * (draw("side", patient) < 0.5)
        left, top = int(width * across), int(height * (0.1 + 0.55 * draw("y", patient)))
        side, finding = min(width, height) // 5, finding_of(patient)
        pixels[top : top + side, left : left + side] = GREYS[finding]
        Image.fromarray(pixels).save(folder / f"{patient}.png")
        rows.append((f"{patient}.png", patient, "PA", *(int(each == finding) for each in FINDINGS)))
        Image.fromarray(pixels == GREYS[finding]).save(folder / f"masks/{patient}_mask.png")
        masks.append((f"{patient}.png", finding, f"masks/{patient}_mask.png"))
    return write_tables(folder, rows, masks)


def write_tables(folder, rows, masks):
    for name, table in (("table.csv", rows), ("masks.csv", masks)):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(table)
    return f"[sources.films]\nkind = 'cxr-table'\npath = '{folder}'\n"


def square_in(picture, finding):
    """Its box in the picture's pixels, or None."""
    pixels = np.asarray(picture.convert("L"), int)
    if abs(np.median(pixels[pixels > 120]) - GREYS[finding]) > 10:
        return None
    rows, columns = np.nonzero(pixels > (50 + GREYS[finding]) / 2)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def picture_of(body):
    """The picture in a request to an endpoint, if it has one."""
    content = next(each for each in body["messages"] if each["role"] == "user")["content"]
    if isinstance(content, str):
        return None
    return Image.open(io.BytesIO(base64.b64decode(content[0]["image_url"]["url"].split(",")[1])))


def endpoint(name, url, model=None):
    keys = f"kind = 'openai'\nurl = '{url}'\nmodel = '{model or name}'\nrecheck = 0"
    return f"[models.{name}]\n{keys}\n"

"""Endpoints that know where a finding is, and each write that as one family of models does."""

import json

from tests.boxed_films import endpoint, picture_of
from tests.models.faulty import completion, prompt_of


def _scaled(box, scale, order=(0, 1, 2, 3)):
    return [round(box[at] * scale, None if scale > 100 else 4) for at in order]


YX = (1, 0, 3, 2)
# Each takes a box as shares of the picture, whose side is 512.
WRITERS = {
    "pixels": lambda box: str(_scaled(box, 512)),
    "pixels_yx": lambda box: str(_scaled(box, 512, YX)),
    "resized_pixels": lambda box: json.dumps([{"bbox_2d": _scaled(box, 504), "label": "it"}]),
    "unit": lambda box: f"It is at {_scaled(box, 1)}.",
    "unit_yx": lambda box: str(_scaled(box, 1, YX)),
    "percent": lambda box: str(_scaled(box, 100)),
    "thousand": lambda box: "({},{}),({},{})".format(*_scaled(box, 1000)),
    "thousand_yx": lambda box: json.dumps({"box_2d": _scaled(box, 1000, YX)}),
    "paligemma": lambda box: "".join(f"<loc{min(int(box[at] * 1024), 1023):04}>" for at in YX),
    "florence": lambda box: "".join(f"<loc_{min(int(at * 1000), 999)}>" for at in box),
}
OTHERS = {
    "molmo": lambda box: f'<point x="{50 * (box[0] + box[2])}" y="{50 * (box[1] + box[3])}">',
    "mirrored": lambda box: str([1 - box[2], box[1], 1 - box[0], box[3]]),
    "misdeclared": WRITERS["thousand"],
}


def pointing(find):
    """`find` takes a picture and a prompt, and gives a box or None."""

    def reply(body):
        picture = picture_of(body)
        box = picture and find(picture, prompt_of(body))
        return completion((WRITERS | OTHERS)[body["model"]](box) if box else "None")

    return reply


def models(url):
    declared = {name: name for name in (*WRITERS, "molmo")}
    declared |= dict.fromkeys(("mirrored", "misdeclared"), "unit")
    lines = "".join(f"{name} = '{convention}'\n" for name, convention in declared.items())
    return f"[grounding.conventions]\n{lines}" + "".join(endpoint(name, url) for name in declared)

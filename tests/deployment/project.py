"""A small restricted source with things in it that no log may hold, and configs that use it."""

import os

import numpy as np

from overread.benchmarks.runs import DBT_PROJECT
from overread.demo.film_phantom import FilmPhantom, draw_film
from tests.dicom import write_film
from tests.servers import SECRET_KEY
from tests.support import mart_names, rows

REPORT_MARKER, PATIENT_NAME = "zebrafinch-4471", "Quillfeather"
SECRETS = (REPORT_MARKER, PATIENT_NAME, SECRET_KEY)
MARTS = sorted(
    {*(path.stem for path in DBT_PROJECT.glob("models/marts/*.sql")), *mart_names("steps")}
)


def write_ward(folder):
    folder.mkdir()
    lines = ["image,patient,view,labels,impression"]
    for number in range(9):
        film = FilmPhantom("PA" if number % 2 else "AP", cardiomegaly=number % 3 == 0)
        pixels = 16 * np.asarray(draw_film(film, number), int)
        write_film(folder / f"{number}.dcm", pixels, PatientName=f"{PATIENT_NAME}^Ann")
        lines.append(
            f"{number}.dcm,{number},{film.view_position},{film.labels[0]},{REPORT_MARKER}."
        )
    (folder / "8.dcm").write_bytes((folder / "8.dcm").read_bytes()[:2000])
    (folder / "table.csv").write_text("\n".join(lines))
    return folder


def work(source, calls, seconds=0.0):
    """All of a config that is the same on a laptop and in a cluster."""
    return f"""
[steps]
conditions = ["prior_own", "blind"]
[sources.ward]
kind = "cxr-table"
path = '{source}'
[models.steady]
kind = "logged"
calls = '{calls}'
seconds = {seconds}
[models.steady.pod]
shard_cost = 700
memory = "3Gi"
node_selector = {{ accelerator = "a100" }}
tolerations = [{{ key = "nvidia.com/gpu", operator = "Exists" }}]
"""


def kubernetes(stages, extra=""):
    return f"""
[kubernetes]
image = "overread-scoring:1"
stages = "{stages}"
secrets = ["overread-s3"]
env = {{ PYTHONPATH = '{os.environ["OVERREAD_TEST_PLUGINS"]}' }}
model_cache = {{ claim = "models", path = "/models" }}
{extra}
"""


def marts(store):
    return {name: rows(store, f"from {name} order by all") for name in MARTS}


def leaks(*texts):
    return [secret for secret in SECRETS for text in texts if secret in text]

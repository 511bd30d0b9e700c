"""The demo's cohort and config."""

from importlib.resources import files
from pathlib import Path

from overread.demo.film_phantom import FilmPhantom, Spot, write_nih
from overread.demo.petct_phantom import Sphere, write_autopet
from overread.errors import UsageError

# Small, since a CPU takes seconds over each view, and varied, so that every claim finds partners.
PETCT_COHORT = (
    (),
    (Sphere((82, 2, 150), 56, 20),),
    (Sphere((-86, 10, 190), 22, 6), Sphere((74, -18, -150), 20, 4)),
    (),
    (Sphere((-78, -10, -130), 24, 5),),
    (Sphere((-82, 6, 170), 60, 15), Sphere((-70, -22, -170), 20, 30)),
)
FILM_COHORT = (
    FilmPhantom("PA"),
    FilmPhantom("AP"),
    FilmPhantom("PA"),
    FilmPhantom("AP"),
    FilmPhantom("PA", cardiomegaly=True),
    FilmPhantom("AP", cardiomegaly=True, effusion=True),
    FilmPhantom("AP", effusion=True),
    FilmPhantom("PA", spot=Spot("Nodule", (0.31, 0.26), 0.05)),
    FilmPhantom("AP", spot=Spot("Mass", (0.69, 0.27), 0.13)),
    FilmPhantom("PA", spot=Spot("Nodule", (0.79, 0.66), 0.05)),
    FilmPhantom("AP", spot=Spot("Pneumonia", (0.25, 0.65), 0.15)),
    FilmPhantom("PA", effusion=True, spot=Spot("Mass", (0.32, 0.27), 0.12)),
)
_MARKER = ".overread-demo"


def write_project(folder: Path) -> Path:
    """Write what is not there yet, and return the config's path."""
    marker, config = folder / _MARKER, folder / "overread.toml"
    if folder.exists() and not marker.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} already holds something else; give the demo a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    marker.touch()
    # The config comes last, so a folder that has one is complete, and its edits are kept.
    if not config.exists():
        write_autopet(folder / "petct", PETCT_COHORT)
        write_nih(folder / "films", FILM_COHORT)
        config.write_bytes(files(__package__).joinpath("overread.toml").read_bytes())
    return config

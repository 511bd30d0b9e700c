"""Find the films that a table names, where another patient's film may have the same name."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from overread.core.archives import is_zip, split_member, unzipped
from overread.imaging.film import SUFFIXES
from overread.imaging.film_names import is_moved, path_parts, rows_of_films
from overread.sources import Reject
from overread.sources.columns import without_zeros
from overread.sources.films import missing_film
from overread.sources.walk import walk


class FilmFinder:
    """Tries each name as a path under the root, and then as the end of a film's path."""

    def __init__(self, root: Path, images: Iterable[str], *, in_any_folder: bool = False) -> None:
        self._root, names = root, dict.fromkeys(images)
        self.films = {image: path for image in names if (path := self._at_path(image))}
        # How many were found only with their zeros put back, or without their first folders.
        self.padded = self.moved = 0
        self._endings: Counter[tuple[str, ...]] = Counter()
        if len(self.films) < len(names):
            self._search(names, None if in_any_folder else root)

    def reject(self, image: str, table: Path) -> Reject:
        """Explain why a name has no film."""
        path, parts = self._root / image.replace("\\", "/"), path_parts(image)
        if self._endings[parts] > 1:
            cure = f"give its path under {self._root} in {table.name}"
            return Reject(str(path), f"several files are named {path.name}; {cure}")
        if self._endings[parts[-1:]]:
            reason = (
                f"is listed in {table.name} but not on disk, and a file of a like name may be"
                f" another patient's; mount or download it, or give its path under {self._root}"
            )
            return Reject(str(path), reason, "missing")
        return missing_film(path, table)

    def _search(self, images: Iterable[str], root: Path | None) -> None:
        on_disk = _films_under(self._root)
        self._endings.update(
            parts[start:] for parts in on_disk.values() for start in range(len(parts))
        )
        written = {image: path_parts(image) for image in images}
        numbers = without_zeros({parts[-1] for parts in on_disk.values()})
        taken, listed = set(self.films.values()), {parts[-1] for parts in written.values()}
        spellings: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for image, (*folders, name) in written.items():
            padded = numbers.get(name.removesuffix(".0"), name)
            is_exact = self._endings[name,] or padded in listed
            spellings[*folders, name if is_exact else padded].append(image)
        for film, matching in rows_of_films({*on_disk, *taken}, spellings, root).items():
            names = {image: re.split(r"[/\\]", image)[-1] for image in matching}
            # 1.png and 1.jpg are two films if the table names both.
            if len(set(names.values())) > 1:
                matching = [image for image in matching if names[image] == Path(film).name]
            if film not in taken or not self.films.keys().isdisjoint(matching):
                self.films |= {image: self.films.get(image, film) for image in matching}
                self.padded += sum(written[image][-1] != path_parts(film)[-1] for image in matching)
                self.moved += sum(is_moved(film, written[image]) for image in matching)

    def _at_path(self, image: str) -> str | None:
        image = image.replace("\\", "/")
        # CheXpert's paths start with the name of the folder that holds the table.
        within = re.sub(r"(?i)^chexpert[^/]*/", "", image)
        paths = (str(self._root / relative) for relative in (image, within))
        # Path.is_file would raise for a stale mount, or a name that is too long.
        return next(filter(os.path.isfile, paths), None)


def _films_under(root: Path) -> dict[str, tuple[str, ...]]:
    """Map each film to its `path_parts`, leaving out second copies."""
    files = [path for _, in_folder in walk(root, []) for path in in_folder]
    loose, zipped = (
        {str(path): path_parts(str(path)) for path in paths if path.name.lower().endswith(SUFFIXES)}
        for paths in (files, unzipped(filter(is_zip, files)))
    )
    # A film may be there as DICOM and as a picture.
    dicoms = {parts: film for film, parts in loose.items() if film.lower().endswith(".dcm")}
    films = {film: parts for film, parts in loose.items() if dicoms.get(parts, film) == film}
    # A zip is often kept beside what was unpacked from it.
    unpacked = set(loose.values())
    for film, parts in zipped.items():
        archive, name = split_member(film) or ("", "")
        places = (f"{Path(archive).parent}/{name}", f"{archive[: -len('.zip')]}/{name}")
        if unpacked.isdisjoint(map(path_parts, places)):
            films[film] = parts
    return films

"""Measure how soon, and in how much memory, each kind of oversize input is refused.

Run it from the clone's top: python -m measure.oversize. Each input gets a command of its own,
whose start is counted. Exits with 1 if one is not refused for its size in 5 s and 1 GB.
"""

import gzip
import io
import os
import struct
import subprocess
import sys
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from threading import Timer

MAX_S, MAX_GB, PATIENCE_S = 5, 1, 30
MIB = 2**20
Chunks = Iterable[bytes]


def filler(mebibytes: int, text: bytes = b"\0") -> Chunks:
    return repeat(text * (MIB // len(text)), mebibytes)


def plain(path: Path, *parts: Chunks) -> None:
    with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
        file.writelines(chain(*parts))


def zipped(path: Path, name: str, *parts: Chunks) -> None:
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(name, "w", force_zip64=True) as member,
    ):
        for chunk in chain(*parts):
            member.write(chunk)


def report(path: Path, mebibytes: int) -> None:
    is_json = path.suffix == ".jsonl"
    start = b'{"reference": "Clear.", "generated": "' if is_json else b'reference,generated\nOK.,"'
    text = b"No effusion. " if is_json else b"No effusion.\n"
    plain(path, [start], filler(mebibytes, text), [b'"}\n' if is_json else b'"\n'])


def parquet(path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"reference": ["Clear."], "generated": ["x" * 400 * MIB]}), path)


def workbook(path: Path, mebibytes: int, is_one_cell: bool) -> None:
    import openpyxl

    openpyxl.Workbook().save(empty := io.BytesIO())
    sheet = "xl/worksheets/sheet1.xml"
    with zipfile.ZipFile(empty) as source, zipfile.ZipFile(path, "w") as archive:
        for name in set(source.namelist()) - {sheet}:
            archive.writestr(name, source.read(name))
    cell = [b'<row><c r="A1" t="str"><v>'], filler(mebibytes, b"x"), [b"</v></c></row>"]
    rows = filler(mebibytes, b"<row>" + b"<c><v>1</v></c>" * 100 + b"</row>")
    body = chain(*cell) if is_one_cell else rows
    zipped(path, sheet, [b"<worksheet><sheetData>"], body, [b"</sheetData></worksheet>"])


def open_document(path: Path) -> None:
    zipped(path, "mimetype", [b"application/vnd.oasis.opendocument.spreadsheet"])
    zipped(path, "META-INF/manifest.xml", [b"<manifest:manifest></manifest:manifest>"])
    cells = (
        b'<table:table table:name="a"><table:table-row table:number-rows-repeated="90000">'
        b'<table:table-cell table:number-columns-repeated="1000" office:value-type="float"'
        b' office:value="1"></table:table-cell></table:table-row></table:table>'
    )
    zipped(path, "content.xml", [b"<office:spreadsheet>" + cells + b"</office:spreadsheet>"])


def png(path: Path, side: int) -> None:
    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    pixels = b"".join(deflated(repeat(bytes(1 + 4 * side), side), zlib.MAX_WBITS))
    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + pixels) + chunk(b"IEND"))


def deflated(chunks: Chunks, bits: int) -> Iterator[bytes]:
    packer = zlib.compressobj(1, wbits=bits)
    yield from map(packer.compress, chunks)
    yield packer.flush()


def dicom(path: Path, mebibytes: int, is_deflated: bool = False) -> None:
    def element(group: int, number: int, kind: bytes, value: bytes) -> bytes:
        return struct.pack("<HH2sH", group, number, kind, len(value)) + value

    syntax = b"1.2.840.10008.1.2.1" + (b".99" if is_deflated else b"\0")
    start = bytes(128) + b"DICM" + element(2, 0x10, b"UI", syntax)
    header = element(8, 0x60, b"CS", b"CR")
    header += element(0x28, 0x10, b"US", struct.pack("<H", 16 * mebibytes))
    header += element(0x28, 0x11, b"US", struct.pack("<H", 2**15))
    header += struct.pack("<HH4sI", 0x7FE0, 0x10, b"OW", mebibytes * MIB)
    body = chain([header], filler(mebibytes))
    if path.suffix == ".zip":
        zipped(path, "a.dcm", [start], body)
    elif is_deflated or path.suffix == ".gz":
        plain(path, [start], deflated(body, -zlib.MAX_WBITS) if is_deflated else body)
    else:
        plain(path, [start, header])
        os.truncate(path, path.stat().st_size + mebibytes * MIB)


def nifti(path: Path, side: int) -> None:
    import nibabel as nib
    import numpy as np

    header = nib.Nifti1Image(np.zeros((1, 1, 1), np.uint8), np.eye(4)).header
    header.set_data_shape((side, side, side))
    header.set_data_offset(352)
    plain(path, [header.binaryblock], filler(1200))


AUDITED: dict[str, Callable[[Path], None]] = {
    "report-50MB.csv": partial(report, mebibytes=50),
    "report-500MB.csv.gz": partial(report, mebibytes=500),
    "report-500MB.jsonl": partial(report, mebibytes=500),
    "report-400MB.parquet": parquet,
    "report-500MB.xlsx": partial(workbook, mebibytes=500, is_one_cell=True),
    "table-1GB.csv.gz": lambda path: plain(
        path, [b"reference,generated\n"], filler(1000, b"a,b\n")
    ),
    "cells-31M.xlsx": partial(workbook, mebibytes=450, is_one_cell=False),
    "cells-90M.ods": open_document,
}
INSPECTED: dict[str, Callable[[Path], None]] = {
    "film-3GB.zip": partial(dicom, mebibytes=3000),
    "film-500MB.zip": partial(dicom, mebibytes=500),
    "film-3GB.dcm": partial(dicom, mebibytes=3000),
    "film-1GB.dcm.gz": partial(dicom, mebibytes=1000),
    "film-500MB.dcm.gz": partial(dicom, mebibytes=500),
    "deflated-1GB.dcm": partial(dicom, mebibytes=1000, is_deflated=True),
    "film-169M-pixels.png": partial(png, side=13_000),
    "volume-8G-voxels.nii.gz": partial(nifti, side=2000),
    "padded-1GB.nii.gz": partial(nifti, side=8),
}


def write(path: Path) -> None:
    (AUDITED | INSPECTED)[path.name](path)


def refusal(path: Path) -> tuple[float, float, str]:
    """Return a refusal's seconds, its peak memory in GB, and the last line that it printed."""
    words = ["audit", "--out", f"{path}.out"] if path.name in AUDITED else ["inspect"]
    command, start = [sys.executable, "-m", "overread", *words, path], time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        (timer := Timer(PATIENCE_S, process.kill)).start()
        said = process.stderr.read().strip().rpartition("\n")[2]
        timer.cancel()
        peak = os.wait4(process.pid, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak / 1e9, said


def main() -> int:
    is_met = True
    # Another process writes the inputs, since a command inherits its parent's peak of memory.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        for name in sys.argv[1:] or AUDITED | INSPECTED:
            writer.submit(write, path := Path(folder, name)).result()
            seconds, gigabytes, said = refusal(path)
            is_met &= "limit" in said and seconds < MAX_S and gigabytes < MAX_GB
            print(
                f"{name:24} {seconds:4.1f} s {gigabytes:5.2f} GB  {said.rpartition(name)[2][:80]}"
            )
            path.unlink()
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())

"""Declare the argument by which a measurement finds the real scans and reports."""

import argparse
from pathlib import Path


def add_data_argument(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    parser.add_argument(
        "--data",
        type=lambda path: Path(path).resolve(),
        required=required,
        help="the folder of real data, with cxr/ and petct/ in it",
    )

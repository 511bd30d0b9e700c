"""Audit the free text of three small real models on Open-i's films.

    python -m measure.reports_run DIR [--prepare]

It writes a project in DIR, runs it, and prints the marts that the manual quotes. A second call
reuses the answers. With --prepare it only writes the project.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
from pathlib import Path

from measure.data import add_data_argument
from overread.cli import main
from overread.core.decodings import DECODINGS
from tests.support import mart_names

CONFIG = """\
benchmarks = ["reports"]

[reports]
films = {films}
decoding_films = {decoding_films}
max_tokens = {max_tokens}

[sources.openi]
kind = "cxr-table"
path = {images}
table = "films.csv"
restricted = false

[models.smol256]
kind = "transformers"
path = "HuggingFaceTB/SmolVLM-256M-Instruct"
decodings = {decodings}

[models.smol500]
kind = "transformers"
path = "HuggingFaceTB/SmolVLM-500M-Instruct"
decodings = {decodings}

[models.siglip]
kind = "contrastive"
path = "google/siglip-base-patch16-224"

[models.oracle]
kind = "control"
behaviour = "oracle"

[models.stock]
kind = "control"
behaviour = "always-false"
"""
REAL = "not is_control and decoding = 'greedy'"
QUERIES = (
    "select model, part, stratum, n_answered, hallucination_rate, weighted_rate, dangerous_rate,"
    " n_silent, n_cut_off from report_rates"
    f" where {REAL} and stratum in ('normal', 'abnormal', 'all')",
    "select model, part, category, sum(n_errors) as n_errors, max(n_at_risk) as n_at_risk"
    f" from hallucination_severity where {REAL} and n_at_risk > 0 group by all order by all",
    "select model, n_answered, mean_confidence, accuracy, ece from report_calibration"
    f" where {REAL}",
    f"select model_a, model_b, part, n_shared, phi, kappa from model_agreement where {REAL}",
    "select model, part, auc, auc_ci_low, auc_ci_high, threshold_words, rate_if_flagged,"
    f" rate_if_passed from length_risk where {REAL}",
    "select part, models, method, k, fit_rank, n_patients, fabrication_rate, omission_rate"
    f" from ensembles where {REAL} order by part, fit_rank",
    "select model, decoding, n_texts, n_templates, distinct_2, self_bleu from diversity"
    " where films = 'subsample' and subject = 'answers' and part = 'open'",
    "select model, part, group_a, n_films_a, group_b, n_films_b, n_erasure, wae_by_both"
    f" from association_error where {REAL} and films = 'all'",
    " union all ".join(
        f"select '{name}' as mart, count(*) as n_rows from {name}" for name in mart_names("reports")
    ),
)


def films(openi: Path) -> list[dict[str, str]]:
    """List the frontal films on disk, each with its report and its MeSH terms' findings."""
    lines = (openi / "reports_dev.jsonl").read_text(encoding="utf-8").splitlines()
    reports = {str(report["id"]): report for report in map(json.loads, lines)}
    with (openi / "image_views.csv").open(encoding="utf-8") as file:
        views = [row for row in csv.DictReader(file) if row["projection"] == "frontal"]
    return [
        {
            "image": f"{view['image_id']}.png",
            "patient": view["id"],
            "study": view["id"],
            "view": "frontal",
            "sex": sex_in(report["indication"]),
            "findings": report["findings"],
            "impression": report["impression"],
            "labels": "normal" if report["mesh_major"] == ["normal"] else "|".join(report["gold"]),
        }
        for view in views
        if (report := reports.get(view["id"]))
    ]


def sex_in(indication: str) -> str:
    """Read the patient's sex from an indication, since Open-i has no demographics."""
    match = re.search(r"\b(female|woman)\b|\b(male|man)\b", indication, re.I)
    return "" if not match else "female" if match[1] else "male"


def prepare(folder: Path, openi: Path, count: int, max_tokens: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    rows = films(openi)
    with (folder / "films.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    config = folder / "overread.toml"
    if not config.exists():
        images = json.dumps(str(openi / "images"))
        sizes = {"films": count, "decoding_films": max(1, count // 3), "max_tokens": max_tokens}
        decodings = json.dumps(list(DECODINGS))
        config.write_text(CONFIG.format(images=images, decodings=decodings, **sizes))
    return config


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_argument(parser)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--prepare", action="store_true")
    parser.add_argument("--films", type=int, default=60)
    parser.add_argument("--max-tokens", type=int, default=96)
    options = parser.parse_args()
    project = str(
        prepare(options.folder, options.data / "cxr/openi", options.films, options.max_tokens)
    )
    if not options.prepare:
        subprocess.run([sys.executable, "-m", "overread", "run", "-c", project], check=True)
        for query in QUERIES:
            print()
            main(["sql", query, "-c", project])

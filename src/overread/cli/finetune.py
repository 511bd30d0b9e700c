"""overread finetune"""

import json
from pathlib import Path
from statistics import fmean
from typing import Any

from overread.config.settings import load_settings
from overread.launcher.once import train_once
from overread.pipeline.config import load_config
from overread.pipeline.finish import trained
from overread.reporting.render.text import text_table, wrapped
from overread.store import open_store
from overread.store.adapters import STORED, adapters, record_of

# What a model's table must repeat, for the adapter to see its prompts as it did in training.
_REPEATED = ("system", "tiling", "quantisation", "template_options", "trust_remote_code")


def finetune(config: Path, name: str | None, replace: bool, verbose: bool, **flags: Any) -> None:
    if name is None:
        print(_listed(config))
        return
    project = load_config(config)
    settings = {key: value for key, value in flags.items() if value is not None}
    training = {"name": name, "replace": replace, "settings": settings}
    run_id, notices = train_once(project, training, verbose=verbose)
    record = trained(open_store(project.settings.store), run_id)
    tenth = max(1, len(record["losses"]) // 10)
    first, last = fmean(record["losses"][:tenth]), fmean(record["losses"][-tenth:])
    table = {"kind": "transformers", "path": record["path"], "adapter": STORED + name}
    table |= {key: value for key in _REPEATED if (value := record["base"].get(key))}
    examples = "views" if record["supervision"] == "verdict" else f"{record['supervision']}s"
    paragraphs = (
        f"Trained '{name}' on {record['n_examples']:,} {examples} of"
        f" {len(record['patients']):,} patients, for {record['steps']:,} steps."
        f" The loss went from {first:.3f} to {last:.3f}.\nIts files: {record['folder']}",
        f"To score it on all but those patients, add this to {config}:",
        "\n".join([f"[models.{name}]", *(f"{key} = {_toml(table[key])}" for key in table)]),
        wrapped([f"Note: {note}." for note in notices]),
    )
    print("\n\n".join(filter(None, paragraphs)))


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(", ", " = "))


def _listed(config: Path) -> str:
    store = open_store(load_settings(config).store)
    lines = []
    for name, adapter in adapters(store).items():
        record = record_of(store, adapter["files"])
        about = (record[key] for key in ("path", "supervision", "steps", "n_examples"))
        lines.append([name, *about, len(record["patients"]), adapter["run_id"]])
    names = ("adapter", "base", "supervision", "steps", "examples", "patients", "run")
    return (
        text_table(names, lines)
        if lines
        else "No adapter yet; make one with 'overread finetune NAME'."
    )

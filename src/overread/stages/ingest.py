"""Open each study of a shard, and write its facts or the reason why it has none."""

import json
import logging
from dataclasses import asdict
from pathlib import Path

from overread.errors import BadInputError, one_line
from overread.facts import join_facts
from overread.hashing import digest, file_digest
from overread.progress import Bar
from overread.sources import Entry, Reject, Source
from overread.stages.parallel import parallel_map
from overread.stages.run import Run, source_of
from overread.store import Shards
from overread.tables import Row, make_table

log = logging.getLogger(__name__)


def ingest(run: Run, shard: str) -> Shards:
    name = source_of(shard)
    source = run.config.sources[name]
    listing = run.store.read("listing", [run.plan.shards[shard]])["entry"].to_pylist()
    entries = [Entry(**json.loads(entry)) for entry in listing]
    bar = Bar(run.run_id, "ingest", len(entries), shard)
    studies, facts, rejects = [], [], []
    for result in parallel_map(lambda entry: _read(name, source, entry), entries):
        if isinstance(result, Reject):
            rejects.append({"source": name, **asdict(result)})
        else:
            studies.append(result[0])
            facts += result[1]
        bar.advance()
    return run.store.write_tables(
        studies=make_table("studies", studies),
        facts=make_table("facts", facts),
        lesions=make_table("lesions", _lesions(studies, facts)),
        rejects=make_table("rejects", rejects),
    )


def content_hash(files: dict[str, str]) -> str:
    return digest({role: file_digest(Path(path)) for role, path in files.items()})


def _read(name: str, source: Source, entry: Entry) -> tuple[Row, list[Row]] | Reject:
    study_id = f"{name}:{entry.study}"
    try:
        hashed = content_hash(entry.files)
        facts = [fact.row(study_id) for fact in source.read_facts(entry)]
    except BadInputError as error:
        return Reject.of(error)
    except OSError as error:
        reason = f"cannot be opened ({error.strerror}); check the file and its permissions"
        return Reject(str(error.filename or entry.study), reason)
    except Exception as error:  # one study, however odd, must not cost the night
        log.exception("Could not read %s", study_id)
        reason = f"could not be measured ({one_line(error)}); the run's log has the traceback"
        return Reject(next(iter(entry.files.values())), reason)
    study = {
        "study_id": study_id,
        "patient_id": f"{name}:{entry.patient}",
        "source": name,
        "modality": source.modality,
        "split": entry.split,
        "restricted": source.restricted,
        "files": json.dumps(entry.files, sort_keys=True),
        "content_hash": hashed,
    }
    return study, facts


def _lesions(studies: list[Row], facts: list[Row]) -> list[Row]:
    return [
        {
            "study_id": study.study_id,
            "lesion": int(number),
            "volume_ml": lesion["volume"],
            "suv_max": lesion["suv_max"],
            "suv_mean": lesion["suv_mean"],
            "diameter_mm": lesion["diameter"],
        }
        for study in join_facts(studies, facts)
        for number, lesion in study.parts("lesion").items()
    ]

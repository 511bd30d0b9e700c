"""Guard against a source that shrinks, in the studies that it lists or that can be read."""

from overread.core.errors import OverreadError, PassingError
from overread.core.hashing import digest
from overread.pipeline.config import Config
from overread.pipeline.run import Run
from overread.sources import Source


def size_keys(name: str, source: Source) -> tuple[str, str]:
    """Return the keys in `Plan.sizes` that count a source's listed and its readable studies."""
    selection = digest(name, source.model_dump_json(include={"kind", "path", "split", "patients"}))
    return selection, digest(selection, source.limit)


def sizes_after(run: Run) -> dict[str, int]:
    """Return a finished run's sizes, with the number of studies that it could read."""
    sizes = dict(run.plan.sizes)
    try:
        for name, source in () if run.plan.origin else run.config.sources.items():
            key = size_keys(name, source)[1]
            shards = (
                run.read("ingest", "studies", shard, "source") for shard in run.shards_of(name)
            )
            sizes[key] = max(sum(map(len, shards)), sizes.get(key, 0))
    except PassingError:
        raise
    except OverreadError:
        pass  # A damaged shard or a removed plug-in of that run must not block every later one.
    return sizes


def check_size(config: Config, name: str, now: int, before: int) -> None:
    """Refuse a source that has shrunk too far, as when its disk is only half mounted."""
    if before - now > config.settings.max_shrink_share * before:
        raise OverreadError(
            f"source '{name}' has shrunk from {before:,} studies to {now:,}; check that"
            f" {config.sources[name].path} is whole and can be read, or accept it with"
            " 'overread run --accept-size', or with accept_size in the DAG's trigger form"
        )

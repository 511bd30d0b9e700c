"""Choose the side of a run's views, on which its items and cached answers depend."""

from contextlib import suppress
from operator import attrgetter

from overread.core.errors import OverreadError, UsageError
from overread.core.questions import Identity
from overread.imaging.view import SIZE
from overread.models.backend import view_size_for
from overread.pipeline.config import Config
from overread.pipeline.plan.pinning import pin_model
from overread.pipeline.run import Plan
from overread.store import Store
from overread.store.answers import answers_prefix


def view_size(config: Config, store: Store) -> int:
    """Take the size from the config, or from the stored answers, or from the models."""
    if config.settings.view_size:
        return config.settings.view_size
    published = Plan.load(store, latest) if (latest := store.latest_run_id()) else None
    if published and any(
        identity.get("kind") != "control" for identity in published.models.values()
    ):
        return published.view_size
    usual = published.view_size if published else SIZE
    # Its table names items by their ids.
    if any(model.kind == "recorded" for model in config.models.values()):
        return usual
    identities: dict[str, Identity] = {}
    for name in (name for name, model in config.models.items() if model.looks):
        with suppress(UsageError):  # the run reports it
            identities[name] = pin_model(config, name, store)
    # A trial or an interrupted run has left answers too.
    if answered := [
        identity for identity in identities.values() if store.reusable(answers_prefix(identity))
    ]:
        plans = (
            plan
            for plan in _plans(store)
            if any(identity in answered for identity in plan.models.values())
        )
        return next((plan.view_size for plan in plans), usual)
    folder = config.path.parent
    taken = (
        config.models[name].input_size(identity, folder) for name, identity in identities.items()
    )
    return max([usual, *map(view_size_for, taken)])


def _plans(store: Store) -> list[Plan]:
    """Read the plan of each run in the store, the newest first."""
    plans = []
    for key in (key for key in store.keys("runs/") if key.endswith("/plan.json")):
        with suppress(OverreadError):  # a damaged run must not stop a new one
            plans.append(Plan.load(store, key.split("/")[1]))
    return sorted(plans, key=attrgetter("started_at"), reverse=True)

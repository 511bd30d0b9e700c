"""Reading overread.toml."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

from croniter import croniter
from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from overread.benchmarks.reports.settings import ReportSettings
from overread.benchmarks.steps.settings import StepSettings
from overread.benchmarks.traces.settings import TraceSettings
from overread.benchmarks.vqa.settings import VqaSettings
from overread.cluster import Cluster, Pod
from overread.comparison.settings import RegressionSettings
from overread.errors import UsageError, one_line, suggest
from overread.models import Backend
from overread.models.decoding.settings import PROPOSAL, RegionSettings
from overread.models.training.settings import FinetuneSettings
from overread.registry import BENCHMARKS, MODELS, SOURCES, Registry
from overread.section import ConfigPath, Count, Section, Share, beside_config, once_each
from overread.sources import Source
from overread.sources.remote import Remote
from overread.store.s3 import Endpoint
from overread.text import decode

# How Airflow's processes find the project.
CONFIG_VARIABLE = "OVERREAD_CONFIG"

# Names become parts of ids and of keys in the store.
_NAME = re.compile(r"\w[\w.+-]*")


class S3(Section):
    endpoint: Annotated[str, Field(pattern=r"^https?://")] | None = None
    region: str | None = None
    ca_bundle: ConfigPath | None = None

    @property
    def server(self) -> Endpoint:
        return Endpoint(self.endpoint or "", self.region or "", str(self.ca_bundle or ""))


class Settings(Section):
    """The keys at the top of the file."""

    s3: S3 = S3()
    store: Annotated[str, Field(validate_default=True, min_length=1)] = "store"
    seed: Annotated[int, Field(strict=True)] = 0
    benchmarks: Annotated[tuple[str, ...], Field(min_length=1), AfterValidator(once_each)] = (
        "steps",
    )
    schedule: str = "0 2 * * *"
    max_reject_share: Share = 0.5
    max_shrink_share: Share = 0.25
    max_unanswered_share: Share = 0.1
    maintenance_schedule: str = "0 14 * * 0"
    keep_runs: Annotated[Count, Field(ge=2)] = 7
    save_seconds: Annotated[float, Field(ge=0)] = 20
    task_timeout_hours: Annotated[float, Field(gt=0, le=48)] = 24
    retries: Annotated[int, Field(strict=True, ge=0)] = 4
    retry_seconds: Annotated[float, Field(gt=0)] = 180
    store_web_url: Annotated[str, Field(pattern=r"^https?://")] | None = None
    kubernetes: Cluster | None = None
    workers: Count | None = None
    frozen: str | None = None
    severity_policy: ConfigPath | None = None
    steps: StepSettings = StepSettings()
    reports: ReportSettings = ReportSettings()
    vqa: VqaSettings = VqaSettings()
    traces: TraceSettings = TraceSettings()
    finetune: FinetuneSettings = FinetuneSettings()
    regions: RegionSettings = RegionSettings()
    regression: RegressionSettings = RegressionSettings()
    sources: dict[str, dict[str, Any]] = Field(default_factory=dict)
    models: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @field_validator("store")
    @classmethod
    def _locate(cls, store: str, info: ValidationInfo) -> str:
        if re.fullmatch(r"s3://[a-z0-9][a-z0-9.-]{1,61}[a-z0-9](/.*)?", store):
            return str(info.data.get("s3", S3()).server.locate(store))
        if "://" in store:
            raise ValueError("should be a folder, or s3://bucket/prefix")
        return str(beside_config(Path(store), info))

    @field_validator("schedule", "maintenance_schedule")
    @classmethod
    def _is_cron(cls, schedule: str) -> str:
        if not croniter.is_valid(schedule):
            raise ValueError('should be a cron expression, such as "0 2 * * *"')
        return schedule

    @model_validator(mode="after")
    def _pods_share_the_store(self) -> Self:
        if self.kubernetes and not self.store.startswith("s3://"):
            raise ValueError(
                "pods share no disk, so [kubernetes] needs store = 's3://bucket/prefix'"
            )
        return self


@dataclass(frozen=True)
class Config:
    path: Path
    text: str
    settings: Settings
    sources: dict[str, Source]
    models: dict[str, Backend]
    judge: Backend | None = None

    @cached_property
    def remote(self) -> Remote:
        return Remote(self.settings.s3.server)

    @property
    def needs_regions(self) -> bool:
        return any(model.region_kinds for model in self.models.values())

    @property
    def region_gpus(self) -> int:
        """For each pod of `propose`. Reference regions and masks on disk need no segmenter."""
        regions = self.settings.regions
        if regions.pod.gpus is not None:
            return regions.pod.gpus
        proposes = any(PROPOSAL in model.region_kinds for model in self.models.values())
        return int(proposes and not regions.masks)

    def narrowed(self, models: Sequence[str] = (), limit: int | None = None) -> Self:
        """With only some of its models, and at most `limit` studies from each source."""
        for name in (name for name in models if name not in self.models):
            raise UsageError(
                f"{self.path}: no model is named '{name}'; {suggest(name, self.models)}"
            )
        sources = {
            name: source.model_copy(update={"limit": min(limit, source.limit or limit)})
            if limit
            else source
            for name, source in self.sources.items()
        }
        kept = {name: each for name, each in self.models.items() if name in models or not models}
        return replace(self, sources=sources, models=kept)

    @property
    def trainable(self) -> list[str]:
        return [name for name, model in self.models.items() if model.is_trainable]

    def training_pod(self, model: str) -> tuple[Pod, int]:
        """What a fine-tune's pod asks for, and its GPUs."""
        pod = self.settings.finetune.pod or self.models[model].pod
        return pod, 1 if pod.gpus is None else pod.gpus

    def for_training(self, changes: dict[str, Any]) -> Self:
        """With one model, and gold traces alone to build. `changes` are keys of `[finetune]`."""
        with blame(self.path, "finetune"):
            values = self.settings.finetune.model_dump() | changes
            own = FinetuneSettings.parse(values, self.path.parent)
            model = own.model or next(iter(self.trainable), None)
            if model not in self.trainable:
                cause = f"'{model}' cannot" if model else "no model can"
                cure = "it takes a transformers model that sees pictures, and has no adapter"
                raise UsageError(f"{cause} be trained; {cure}")
            for name in (name for name in own.sources if name not in self.sources):
                raise UsageError(f"no source is named '{name}'; {suggest(name, self.sources)}")
        sources = {
            name: source.model_copy(update={"split": "train", "limit": own.limit})
            for name, source in self.sources.items()
            if name in own.sources or (not own.sources and source.benchmark != "vqa")
        }
        asked = {"questions": own.questions, "conditions": ("plain",), "judged_by": "rule"}
        settings = self.settings.model_copy(
            update={
                "benchmarks": ("traces",),
                "traces": self.settings.traces.model_copy(update=asked),
                "finetune": own,
                "frozen": None,
                "severity_policy": None,
            }
        )
        base = self.models[model].model_copy(update={"pod": self.training_pod(model)[0]})
        return replace(self, settings=settings, sources=sources, models={model: base}, judge=None)


def load_config(path: Path) -> Config:
    path = path.expanduser().absolute()
    return parse_config(_read(path), path)


def load_settings(path: Path) -> Settings:
    """The top-level keys alone: a reader of the store needs no source or back end installed."""
    path = path.expanduser().absolute()
    return _parse_settings(_read(path), path)


def parse_config(text: str, path: Path) -> Config:
    """The config that `text` would be if it were stored at `path`."""
    settings = _parse_settings(text, path)
    with blame(path):
        for name in settings.benchmarks:
            BENCHMARKS.load(name)
    sources = _sections(path, "sources", settings.sources, SOURCES)
    models = _sections(path, "models", settings.models, MODELS)
    judge = _judge(path, settings, models)
    for name in (name for name in settings.regression.models if name not in models):
        raise UsageError(
            f"{path}: [regression] no model is named '{name}'; {suggest(name, models)}"
        )
    config = Config(path, text, settings, sources, models, judge)
    wanted = {f"models.{name}": model.gpus for name, model in models.items()}
    wanted |= {"reports.judge": judge.gpus if judge else 0, "regions": config.region_gpus}
    wanted["finetune.pod"] = (settings.finetune.pod and settings.finetune.pod.gpus) or 0
    for table, gpus in wanted.items():
        if settings.kubernetes and gpus > settings.kubernetes.max_gpus:
            raise UsageError(
                f"{path}: [{table}] asks for {gpus} GPUs, and would wait for ever;"
                " raise 'max_gpus' under [kubernetes]"
            )
    return config


def _judge(path: Path, settings: Settings, models: dict[str, Backend]) -> Backend | None:
    if (named := settings.reports.judge) is None:
        return None
    if isinstance(named, dict):
        judge: Backend = _sections(path, "reports", {"judge": named}, MODELS)["judge"]
    elif named in models:
        judge = models[named]
    else:
        cure = suggest(named, models) if models else "write a [reports.judge] table"
        raise UsageError(f"{path}: [reports] judge: no model is named '{named}'; {cure}")
    if not judge.writes or judge.is_control or judge.is_recorded:
        raise UsageError(
            f"{path}: [reports] a model of kind '{judge.kind}' cannot judge; use transformers or"
            " openai"
        )
    return judge


@contextmanager
def blame(path: Path, table: str = "") -> Iterator[None]:
    """Say where in the config a mistake lies."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{path}: {f'[{table}] ' if table else ''}{error}") from None


def _sections(
    path: Path, group: str, tables: dict[str, dict[str, Any]], registry: Registry
) -> dict[str, Any]:
    sections = {}
    for name, values in tables.items():
        with blame(path, f"{group}.{name}"):
            if not _NAME.fullmatch(name):
                raise UsageError("a name may hold only letters, digits and . _ + -; rename it")
            if "kind" not in values:
                typo = next((key for key in values if "mean" in suggest(key, ["kind"])), None)
                raise UsageError(
                    f"unknown key '{typo}'; did you mean 'kind'?"
                    if typo
                    else f"the key 'kind' is missing; choose from {', '.join(registry.built_in)}"
                )
            sections[name] = registry.load(str(values["kind"])).parse(values, path.parent)
    return sections


def _read(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except FileNotFoundError:
        raise UsageError(
            f"{path}: no such config; name one with -c FILE, or see one made by 'overread demo'"
        ) from None
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"{path}: cannot be read ({one_line(error)}); give a TOML file") from None


def _refuse_secrets(values: dict[str, Any]) -> None:
    """Before any error could quote one. The config goes to the store, and pod specs to logs."""
    for key, value in values.items():
        if isinstance(value, dict):
            _refuse_secrets(value)
        elif re.search(
            r"(^|_)(secret|password|token|(access|api)_key)(_(?!file$)|$)", key, re.I
        ) or (isinstance(value, str) and re.match(r"\w+://[^/]*:.*@", value)):
            raise UsageError(
                f"'{key}' holds a secret; give it in the environment, an Airflow connection or a"
                " Kubernetes Secret"
            )


def _parse_settings(text: str, path: Path) -> Settings:
    with blame(path):
        try:
            _refuse_secrets(values := tomllib.loads(text))
            return Settings.parse(values, path.parent)
        except tomllib.TOMLDecodeError as error:
            raise UsageError(
                f"not valid TOML: {error}; quote text, and write paths with / or in 'single quotes'"
            ) from None

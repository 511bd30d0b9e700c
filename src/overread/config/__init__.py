"""The tables of overread.toml. A source, back end, decoder or benchmark declares its own."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """Earlier releases had these here. They look up sources and models, which lie higher."""
    if name not in ("Config", "load_config", "parse_config", "load_settings"):
        raise AttributeError(name)
    module = "config.settings" if name == "load_settings" else "pipeline.config"
    return getattr(import_module(f"overread.{module}"), name)

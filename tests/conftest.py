import pytest
from hypothesis import settings

from overread.demo.project import write_project
from tests.support import CONTROLS, SHARED, overread

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps the launcher's links out of the user's cache, while models still come from it."""
    from huggingface_hub.constants import HF_HOME

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real sample scans are not beside this checkout")
    return SHARED


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    """The demo's two sources. Tests that change them work on a copy."""
    return write_project(tmp_path_factory.mktemp("phantoms")).parent


@pytest.fixture(scope="session")
def phantom_sources(phantoms):
    return f"""
[sources.petct]
kind = "petct-nifti"
path = '{phantoms / "petct"}'
[sources.films]
kind = "nih-cxr14"
path = '{phantoms / "films"}'
"""


@pytest.fixture(scope="session")
def published(tmp_path_factory, phantom_sources):
    """The config and output of one `overread run`, in a folder whose name needs quoting."""
    config = tmp_path_factory.mktemp("published") / "it's 100% [a]=é" / "overread.toml"
    config.parent.mkdir()
    config.write_text(phantom_sources + CONTROLS)
    done = overread("run", "-c", config)
    assert done.returncode == 0, done.stderr
    return config, done

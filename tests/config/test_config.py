import pytest

from overread.core.errors import UsageError
from overread.pipeline.config import load_config

FULL = """
store = "kept"  # café
seed = 3
benchmarks = ["steps"]
[sources.nih]
kind = "nih-cxr14"
path = "../films"
limit = 50
split = "all"
[models.smol]
kind = "transformers"
path = "org/name"
dtype = "auto"
decodings = ["greedy"]
trained_on = []
[models.planted]
kind = "control"
behaviour = "noisy"
error_rate = 0.2
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_paths_are_relative_to_the_file_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "overread.toml"
    path.write_bytes(FULL.replace("\n", "\r\n").encode(encoding))
    config = load_config(path)
    assert config.settings.store == str(tmp_path / "kept")
    assert config.settings.seed == 3
    assert config.sources["nih"].path == tmp_path.parent / "films"
    assert config.models["planted"].error_rate == 0.2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed", "sede", "unknown key 'sede'; did you mean 'seed'?"),
        ("[models.smol]", "[model.smol]", "did you mean 'models'?"),
        ('path = "../', 'pth = "../', "[sources.nih] unknown key 'pth'; did you mean 'path'?"),
        ('kind = "nih', 'knid = "nih', "unknown key 'knid'; did you mean 'kind'?"),
        ("behaviour", "behavior", "did you mean 'behaviour'?"),
        ("nih-cxr14", "nih", "unknown source kind 'nih'; choose from chexpert, clinhallu"),
        ('"transformers"', '"transformer"', "did you mean 'transformers'?"),
        ('["steps"]', '["step"]', "unknown benchmark 'step'"),
        ("limit = 50", "limit = 0", "limit = 0: should be greater than 0"),
        ("limit = 50", "limit = true", "limit = True"),
        ("error_rate = 0.2", "error_rate = 20", "error_rate = 20"),
        ("error_rate = 0.2", "", "needs an 'error_rate'"),
        ('"noisy"', '"oracle"', "'error_rate' goes only with"),
        ('["greedy"]', '["beam"]', "did you mean 'beam4'"),
        ('"kept"', '"gs://bucket"', "should be a folder, or s3://bucket/prefix"),
        ("seed = 3", "kubernetes = { image = 'i' }", "needs store = 's3://"),
        ("seed = 3", "kubernetes = { imag = 'i' }", "did you mean 'image'"),
        ("seed = 3", "steps = { condition = [] }", "did you mean 'conditions'"),
        ("seed = 3", "steps = { views = ['fuse'] }", "did you mean 'fused'"),
        ("seed = 3", "reports = { learned_metrics = 'green' }", "remove 'learned_metrics'"),
        ("seed = 3", "severity_policy = 's3://b/k'", "cannot lie on S3"),
        ("error_rate = 0.2", "pod = { tolerations = [{ ke = 'a' }] }", "did you mean 'key'"),
        ("error_rate = 0.2", "pod = { memory = '16 GB' }", "pod.memory"),
        ('"kept"', "kept", "not valid TOML"),
        ("seed = 3", 'schedule = "nightly"', "cron expression"),
        ("sources.nih", 'sources."../up"', "a name may hold only"),
    ],
)
def test_a_mistake_is_one_line_with_the_file_and_the_cure(tmp_path, old, new, message):
    path = tmp_path / "overread.toml"
    path.write_text(FULL.replace(old, new))
    with pytest.raises(UsageError) as caught:
        load_config(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)

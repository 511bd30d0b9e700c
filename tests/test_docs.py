import json
import re
import runpy
import shlex

from overread.benchmarks.reports.settings import ReportSettings
from overread.benchmarks.steps.settings import StepSettings
from overread.benchmarks.traces.settings import TraceSettings
from overread.benchmarks.vqa.settings import VqaSettings
from overread.cli import main
from overread.config.finetune import FinetuneSettings
from overread.config.kubernetes import Cluster, Pod
from overread.config.regions import RegionSettings
from overread.config.regression import RegressionSettings
from overread.config.s3 import S3
from overread.config.settings import Settings
from overread.core.registry import MODELS, SOURCES
from overread.pipeline.config import parse_config
from overread.reporting.exports.descriptions import descriptions
from overread.results import connect
from tests.support import ROOT, cli

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXT = "\n".join(page.read_text() for page in PAGES)


def test_the_tables_page_is_current_and_dbt_describes_every_column(quizzed):
    page = (ROOT / "docs/tables.md").read_text()
    assert page == runpy.run_path(str(ROOT / "scripts/describe_tables.py"))["page"]()
    found = connect(quizzed[0]).sql(
        "select table_name, list(column_name order by ordinal_position)"
        " from information_schema.columns group by 1"
    )
    known = descriptions()
    assert dict(found.fetchall()) == {name: list(each.columns) for name, each in known.items()}
    assert all(each.grain and all(each.columns.values()) for each in known.values())
    marts = {path.stem for path in (ROOT / "dbt/models/marts").rglob("*.sql")}
    assert marts == {name for name, each in known.items() if each.is_mart}


def test_every_config_key_is_documented():
    kinds = [registry.load(name) for registry in (SOURCES, MODELS) for name in registry.built_in]
    tables = (StepSettings, ReportSettings, VqaSettings, RegionSettings, S3, Cluster, Pod)
    tables += (TraceSettings, FinetuneSettings, RegressionSettings)
    keys = {key for section in (Settings, *tables, *kinds) for key in section.model_fields}
    assert {key for key in keys if f"`{key}`" not in TEXT} <= {"sources", "models"}


def test_the_example_configs_parse(tmp_path):
    examples = [text for text in re.findall(r"(?s)```toml\n(.*?)```", TEXT) if "[sources." in text]
    assert examples
    assert all(parse_config(text, tmp_path / "c.toml").sources for text in examples)


def test_the_example_queries_run(quizzed):
    queries = re.findall(r"(?m)^overread (sql .*)", TEXT)
    assert queries
    assert {main([*shlex.split(query), "-c", str(quizzed[0])]) for query in queries} == {0}


def test_each_worked_query_finds_rows(quizzed, monkeypatch):
    monkeypatch.chdir(quizzed[0].parent)
    page = (ROOT / "docs/sql.md").read_text()
    queries = re.findall(r"(?s)```sql\n(.*?)```", page)
    assert len(queries) >= 12
    assert [each for each in queries if not json.loads(cli("sql", each, "--format", "json"))] == []
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], names := {})
    assert set(names["board"]["model"]) == {"steered"}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / name if name else page
            if not path.exists() or (anchor and anchor not in anchors(path)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def anchors(path):
    titles = re.findall(r"(?m)^#+ (.*)", path.read_text())
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

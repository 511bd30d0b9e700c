"""A shard's statements and queries as one model is asked them, a few studies at a time."""

import json
from collections import defaultdict
from collections.abc import Iterator

import pyarrow.compute as pc

from overread.hashing import digest
from overread.imaging.view import STACK_SLICES
from overread.models import Backend, Cue, Question, Region, Writing
from overread.models.decoding.settings import PROPOSAL, Vcd
from overread.models.decodings import DECODINGS, GREEDY
from overread.stages.run import Run, source_of
from overread.stages.tracing import pose, settings_of
from overread.tables import Row

_SHARED = ("item_id", "view_id", "view", "study_id", "patient_id", "prompt", "condition")
_OF_STATEMENTS = (*_SHARED, "text", "is_true", "step", "context_from", "pair_id")
_OF_QUESTIONS = (*_SHARED, "text", "rival", "max_tokens", "is_true")
# The tables of items that are no statements, with what is read of each.
_TABLES = {
    "queries": (*_OF_QUESTIONS, "decodings"),
    "questions": _OF_QUESTIONS,
    "gold_traces": None,
}
# Bounds the rows that are held as Python objects, whatever the size of the shard.
_ITEMS_AT_ONCE = 2048
# So that a picture's prefix is still kept when its second round comes.
_REVISITED_VIEWS_AT_ONCE = 16
_VERDICT_TOKENS = 64
# Raise it when a change alters what a decoder answers.
_DECODER_VERSION = 1
# Likewise for how a trace is kept to its form.
_FORM_VERSION = 1


class Items:
    def __init__(
        self,
        run: Run,
        backend: Backend,
        shard: str,
        studies: list[str] | None,
        *,
        is_rehearsal: bool = False,
    ) -> None:
        self._is_rehearsal = is_rehearsal
        self._backend, self._seed = backend, run.config.settings.seed
        self._statements = run.statements(shard, *_OF_STATEMENTS, of=studies)
        self._queries = list(_queries(run, backend, shard, studies))
        self._views = {
            row["view_id"]: row for row in run.read("render", "views", shard).to_pylist()
        }
        has_regions = backend.region_kinds and run.is_done("propose", shard)
        self._regions = run.read("propose", "regions", shard) if has_regions else None

    def groups(self) -> Iterator[list[Row]]:
        """Whole studies, each item once for each decoding that it is asked under."""
        queries = defaultdict(list)
        for query in self._queries:
            queries[query["study_id"]].append(query)
        for studies in self._cut(queries):
            own = self._statements.filter(pc.field("study_id").isin(studies)).to_pylist()
            if self._backend.takes_captions:
                texts = {(row["pair_id"], row["is_true"]): row["text"] for row in own}
                for row in own:
                    row["rival"] = texts[row["pair_id"], not row["is_true"]]
            items = [{**row, "decoding": name} for row in own for name in self._backend.decodings]
            items += (query for study in studies for query in queries.pop(study, ()))
            regions = self._regions_of({item["view_id"] for item in items})
            for item in items:
                self._finish(item, regions)
            yield items

    def _regions_of(self, view_ids: set[str]) -> dict[tuple[str, str], list[Region]]:
        found = defaultdict(list)
        if self._regions is not None:
            for row in self._regions.filter(pc.field("view_id").isin(list(view_ids))).to_pylist():
                region = Region(row["region_id"], row["area_share"], row["png"])
                found[row["view_id"], row["kind"]].append(region)
        return dict(found)

    def _cut(self, queries: dict[str, list[Row]]) -> Iterator[list[str]]:
        sizes = {study: float(len(own)) for study, own in queries.items()}
        counts = self._statements.group_by("study_id").aggregate([([], "count_all")])
        for row in counts.to_pylist():
            sizes[row["study_id"]] = sizes.get(row["study_id"], 0) + row["count_all"] * len(
                self._backend.decodings
            )
        if self._backend.computes_here:
            for study, own in queries.items():
                traced = {row["view_id"] for row in own if "given" in row}
                sizes[study] += len(traced) * _ITEMS_AT_ONCE / _REVISITED_VIEWS_AT_ONCE
            again = self._statements.filter(pc.field("condition") == "prior_own")
            views = again.group_by("study_id").aggregate([("view_id", "count_distinct")])
            for study, count in zip(*views.to_pydict().values(), strict=True):
                sizes[study] += count * _ITEMS_AT_ONCE / _REVISITED_VIEWS_AT_ONCE
        group: list[str] = []
        size = 0.0
        for study in sorted(sizes):
            if group and size + sizes[study] > _ITEMS_AT_ONCE:
                yield group
                group, size = [], 0
            group.append(study)
            size += sizes[study]
        if group:
            yield group

    def _finish(self, item: Row, regions: dict[tuple[str, str], list[Region]]) -> None:
        backend, decoding, view = self._backend, item["decoding"], self._views[item["view_id"]]
        method = backend.methods.get(decoding)
        # `text` is about to hold the answer.
        item["statement"] = item.pop("text")
        item["shown"] = shown = None if item["condition"] == "blind" else view
        # By pixels, since two views can be one picture.
        item["pixels"] = shown and shown["pixel_hash"]
        item["regions"] = method and regions.get((item["view_id"], method.region_kind or ""))
        item["seed"] = 0
        if method.is_drawn if method else DECODINGS[decoding].temperature:
            # VCD noises a picture once for all its questions.
            drawn = item["pixels"] if isinstance(method, Vcd) else item["item_id"]
            item["seed"] = int(digest(self._seed, drawn, decoding)[:15], 16)
        limit = item.get("max_tokens")
        if not limit and backend.takes_captions:
            item["prompt"] = f"{item['statement']}\nor\n{item['rival']}"
        elif not limit:
            item["prompt"] = backend.word(item["prompt"], item["statement"])
            # To sample a verdict, or search for one, is to write it.
            if decoding != GREEDY and not method and backend.looks:
                limit = getattr(backend, "max_tokens", _VERDICT_TOKENS)
        item["writing"] = Writing(limit, decoding, item["seed"]) if limit else None
        if "given" in item:
            pose(backend, item)
        item["lack"] = _lack(backend, item, view, is_rehearsal=self._is_rehearsal)


def count_items(run: Run, backend: Backend, shard: str, studies: list[str] | None) -> int:
    statements = run.statements(shard, "is_true", of=studies).num_rows * len(backend.decodings)
    return int(statements + sum(1 for _ in _queries(run, backend, shard, studies)))


def item_ids(run: Run) -> Iterator[str]:
    for shard in run.parts("render"):
        yield from run.statements(shard, "item_id")[0].to_pylist()
        yield from (row["item_id"] for row in _others(run, shard))


def request_id(backend: Backend, item: Row) -> str:
    """An answer's key in the model's cache."""
    how = item["writing"] or item["decoding"]
    if form := item.get("form"):
        how = (how, form, _FORM_VERSION)
    if not backend.looks:
        return str(item["item_id"]) if how == GREEDY else digest(item["item_id"], how)
    if method := backend.methods.get(item["decoding"]):
        regions = [each.region_id for each in item["regions"] or ()]
        how = (how, method.model_dump(mode="json"), item["seed"], regions, _DECODER_VERSION)
    return digest(item["pixels"], item["prompt"], how)


def question(backend: Backend, item: Row) -> Question:
    """Only a control learns the truth."""
    texts = (item["statement"], item["rival"]) if "rival" in item else None
    cue = None
    if backend.is_control:
        cue = Cue(item["is_true"], item.get("step"), item["condition"], texts)
    return Question(
        item["item_id"],
        item["prompt"],
        cue,
        item["writing"],
        captions=texts if backend.takes_captions and not item["writing"] else None,
        decoding=item["decoding"],
        seed=item["seed"],
        regions=item["regions"] or (),
        form=item.get("form"),
    )


def _lack(backend: Backend, item: Row, view: Row, *, is_rehearsal: bool) -> str | None:
    """Why the model cannot be asked this, if it cannot."""
    if "depth" not in view:
        view["depth"] = json.loads(view["specification"]).get("depth")
    if view["depth"] == "volume" and not backend.takes_volumes:
        return "the model takes no volume"
    if view["depth"] == "stack" and (backend.max_images or STACK_SLICES) < STACK_SLICES:
        return f"a stack has {STACK_SLICES} pictures, which is more than max_images"
    if item["shown"] and not backend.takes_pictures:
        return "the model takes no picture"
    if item["writing"] and not backend.writes:
        return "the model writes no text"
    if backend.takes_captions and item["condition"] != "plain":
        return "the model reads no prompt, so it is asked only under `plain`"
    if backend.looks and (method := backend.methods.get(item["decoding"])):
        if method.needs_picture and not item["shown"]:
            return "the decoder needs a picture"
        # A dry run proposes nothing, but each single picture will get proposals.
        is_single = view["depth"] not in ("stack", "volume")
        is_due = is_rehearsal and is_single and method.region_kind == PROPOSAL
        if method.region_kind and not item["regions"] and not is_due:
            return f"the view has no {method.region_kind} region"
    return None


def _queries(run: Run, backend: Backend, shard: str, studies: list[str] | None) -> Iterator[Row]:
    """A decoder goes wherever greedy does, since that is what it is compared with."""
    wanted = None if studies is None else set(studies)
    for row in _others(run, shard):
        if wanted is not None and row["study_id"] not in wanted:
            continue
        if "decoding" in row:  # a trace, which is always written greedily
            yield row
            continue
        for name in backend.decodings:
            if (name if name in DECODINGS else GREEDY) in row.get("decodings", DECODINGS):
                yield {**row, "decoding": name}


def _others(run: Run, shard: str) -> Iterator[Row]:
    for table, columns in _TABLES.items():
        if run.output("build", source_of(shard)).get(table):
            for row in run.store.read(table, [run.built(table, shard)], columns).to_pylist():
                yield from settings_of(row) if table == "gold_traces" else [row]

"""Points as Plotly figures. The browser adds the fonts and the colours of its theme."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from overread.marts.figures import Chart, Format, Plot, Point
from overread.marts.formats import decimal, percent, points, signed

# Okabe and Ito's hues, which colour-blind readers can tell apart, and a violet.
_COLOURS = ("#1f77c4", "#e08a00", "#009e73", "#cc6aa7", "#7b61d1", "#d55e00", "#56b4e9", "#8a8f3c")
_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "x")
_GUIDE = {"color": "#8b95a1", "width": 1, "dash": "dot"}
_SHARE = {"range": [-0.04, 1.04], "tickformat": ".0%"}
_HEIGHT = 360

Line = tuple[float, float, float, float]
DIAGONAL: Line = (0, 0, 1, 1)


@dataclass(frozen=True)
class Axis:
    title: str
    form: Format = percent
    # A share runs from 0 to 100%, unless its values lie too close to be told apart there.
    is_fitted: bool = False

    @property
    def layout(self) -> dict[str, Any]:
        share = {"rangemode": "tozero", "tickformat": ".1~%"} if self.is_fitted else _SHARE
        scale: dict[Format, Any] = {
            percent: share,
            points: {"tickformat": ".1~%", "zeroline": True},
            signed: {"zeroline": True},
        }
        return {"title": {"text": self.title}, **scale.get(self.form, {"rangemode": "tozero"})}


@dataclass(frozen=True)
class Charts:
    # A model has one colour on every page.
    models: Sequence[str]

    def intervals(self, axis: Axis, chance: float | None = None) -> Chart:
        """A row for each label, with a dot and whiskers for each series."""

        def draw(own: Sequence[Point]) -> Plot:
            labels = list(dict.fromkeys(point.label for point in own))
            series = list(self._series(own, axis.form))
            gap = 0.7 / len(series)
            for place, (trace, each) in enumerate(series):
                shift = gap * (place - (len(series) - 1) / 2)
                trace["y"] = [labels.index(point.label) + shift for point in each]
                trace |= {"x": [point.value for point in each], "error_x": _whiskers(each)}
            ticks = {"tickvals": list(range(len(labels))), "ticktext": list(map(_text, labels))}
            stripes = [
                {"type": "rect", "xref": "paper", "x0": 0, "x1": 1, "y0": at - 0.5, "y1": at + 0.5}
                | {"layer": "below", "fillcolor": "rgba(139,149,161,.09)", "line": {"width": 0}}
                for at in range(0, len(labels), 2)
            ]
            bounds = (-0.5, len(labels) - 0.5)
            guides = [] if chance is None else [_guide((chance, bounds[0], chance, bounds[1]))]
            return _plot(
                series,
                xaxis=axis.layout,
                yaxis={**ticks, "range": bounds[::-1], "showgrid": False},
                shapes=stripes + guides,
                height=110 + len(labels) * max(30, 12 + 12 * len(series)),
            )

        return draw

    def scatter(self, x: Axis, y: Axis, guide: Line | None = None, mode: str = "markers") -> Chart:
        def draw(own: Sequence[Point]) -> Plot:
            series = list(self._series(own, y.form, x))
            for trace, each in series:
                trace |= {"x": [p.x for p in each], "y": [p.value for p in each], "mode": mode}
                trace["error_y"] = _whiskers(each)
                trace["marker"]["size"] = 6 if len(each) > 12 else 10
                if "text" in mode:
                    trace |= {"text": [_text(p.label) for p in each], "textposition": "top right"}
            shapes = [_guide(guide)] if guide else []
            return _plot(series, xaxis=x.layout, yaxis=y.layout, shapes=shapes)

        return draw

    def columns(self, axis: Axis, guesser: Sequence[float] = (), mode: str = "bar") -> Chart:
        """Labels from left to right, as bars or as lines."""

        def draw(own: Sequence[Point]) -> Plot:
            labels = list(dict.fromkeys(_text(point.label) for point in own))
            series = list(self._series(own, axis.form))
            for trace, each in series:
                trace |= {"x": [_text(p.label) for p in each], "y": [p.value for p in each]}
                trace |= {"error_y": _whiskers(each), "mode": mode}
                if mode == "bar":
                    del trace["mode"]
                    trace |= {"type": "bar", "marker": {"color": trace["marker"]["color"]}}
                    if all(point.low is None for point in each):
                        trace |= {"text": [p.count for p in each], "textposition": "outside"}
                    trace["error_y"]["color"] = _GUIDE["color"]
            guides = [
                _guide((at - 0.45, share, at + 0.45, share)) | {"layer": "above"}
                for at, share in enumerate(guesser)
            ]
            across = {"type": "category", "categoryarray": labels, "showgrid": False}
            up = axis.layout | {"range": [0, 1.1]}
            return _plot(series, xaxis=across, yaxis=up, shapes=guides)

        return draw

    def _series(
        self, own: Sequence[Point], form: Format, x: Axis | None = None
    ) -> Iterator[tuple[dict[str, Any], list[Point]]]:
        groups = defaultdict(list)
        for point in own:
            groups[point.series].append(point)
        for number, name in enumerate(sorted(groups)):
            each = groups[name]
            model = each[0].row.get("model")
            place = self.models.index(model) if model in self.models else number
            colour = _COLOURS[place % len(_COLOURS)]
            trace = {
                "type": "scatter",
                "mode": "markers",
                "name": _text(name),
                "marker": {"color": colour, "size": 9, "symbol": _SYMBOLS[place % len(_SYMBOLS)]},
                "line": {"color": colour, "width": 2},
                "customdata": [point.cases for point in each],
                "hovertext": [_hover(point, form, x) for point in each],
                "hoverinfo": "text",
                "cliponaxis": False,
            }
            yield trace, each


def heat_map(own: Sequence[Point]) -> Plot:
    """Series against labels, from -1 to 1."""
    cells = {(point.series, point.label): point for point in own}
    names = sorted({name for pair in cells for name in pair})
    grid = [[cells.get((down, across)) for across in names] for down in names]
    trace = {
        "type": "heatmap",
        "x": list(map(_text, names)),
        "y": list(map(_text, names)),
        "z": [[point and point.value for point in line] for line in grid],
        "text": [[decimal(point.value) if point else "" for point in line] for line in grid],
        "customdata": [[point and point.href for point in line] for line in grid],
        "hovertext": [[point and _hover(point, decimal) for point in line] for line in grid],
        "colorscale": [[0, "#1f77c4"], [0.5, "#eef1f4"], [1, "#d55e00"]],
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "texttemplate": "%{text}",
        "hoverinfo": "text",
        "hoverongaps": False,
    } | {"zmin": -1, "zmax": 1, "xgap": 3, "ygap": 3}
    axis = {"type": "category", "showgrid": False, "ticks": ""}
    layout = {"xaxis": axis, "yaxis": {**axis, "autorange": "reversed"}, "showlegend": False}
    return {"data": [trace], "layout": {**layout, "height": _HEIGHT}}


def _plot(series: Sequence[tuple[dict[str, Any], Any]], **layout: Any) -> Plot:
    return {"data": [trace for trace, _ in series], "layout": {"height": _HEIGHT, **layout}}


def _guide(line: Line) -> dict[str, Any]:
    ends = dict(zip(("x0", "y0", "x1", "y1"), line, strict=True))
    return {"type": "line", **ends, "line": _GUIDE, "layer": "below"}


def _whiskers(own: Sequence[Point]) -> dict[str, Any]:
    def reach(end: float | None, point: Point) -> float | None:
        return None if end is None or point.value is None else round(abs(end - point.value), 5)

    return {
        "array": [reach(point.high, point) for point in own],
        "arrayminus": [reach(point.low, point) for point in own],
        "symmetric": False,
        "thickness": 1.5,
        "width": 0,
    }


def _hover(point: Point, form: Format, x: Axis | None = None) -> str:
    lines = [
        f"{point.series}: {point.label}".rstrip(": "),
        f"{form(point.value)} {point.interval(form)}",
        point.fraction,
        f"{x.title}: {x.form(point.x)}" if x else "",
    ]
    return "<br>".join(map(_text, filter(None, lines)))


def _text(text: str) -> str:
    """Plotly reads some tags in a label, links among them."""
    return escape(text, quote=False)

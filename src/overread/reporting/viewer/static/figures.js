// A page of figures and tables, as overread.reporting.render.html describes it.
"use strict";

// A choice that is made in one figure is followed by all that offer it. The address keeps it.
const chosen = Object.fromEntries(new URLSearchParams(location.search));
const redraws = [];
const plots = new Map();

function bar([value, low, high]) {
  const span = (name, from, to) =>
    h(`i.${name}`, { style: `left:${100 * from}%` + (to === undefined ? "" : `;width:${100 * (to - from)}%`) });
  return h("span.bar", { "aria-hidden": "true" }, span("range", low, high), span("dot", value));
}

function cell(content, column) {
  const label = { "data-label": column };
  if (typeof content === "number") return h("td.number", label, count(content));
  if (typeof content !== "object" || content === null) return h("td", label, content);
  const { text, detail, href, tone = "", flags = [] } = content;
  const parts = [text && h("b", null, text), content.bar && bar(content.bar), detail && h("small", null, detail)];
  const isEmpty = !text && !detail && !flags.length;
  const kind = isEmpty ? "empty" : content.bar ? "rate" : text ? "" : "remarks";
  return h(`td.${tone}.${kind}`, label,
    href ? h("a", { href }, parts) : h("div", null, parts),
    flags.map((words) => h("span.flag", null, words)));
}

function table({ columns, rows }) {
  let tone = "";
  const lines = rows.map((row) => {
    const id = row.find((content) => content?.id)?.id;
    if (row.length === columns.length) return h(`tr.${tone}`, { id }, row.map((content, at) => cell(content, columns[at])));
    tone = row[0].tone;
    return h(`tr.heading.${tone}`, null, h("th", { colspan: columns.length, scope: "rowgroup" }, row[0].text));
  });
  const heads = columns.map((name, at) =>
    h(rows.some((row) => typeof row[at] === "number") ? "th.number" : "th", { scope: "col" }, name));
  return h("div.scroll", null, h("table", null, h("thead", null, h("tr", null, heads)), h("tbody", null, lines)));
}

function draw(element, { data: traces, layout }) {
  const style = getComputedStyle(element);
  const colour = (name) => style.getPropertyValue(name).trim();
  const axis = (declared) => ({
    gridcolor: colour("--line"), zerolinecolor: colour("--faint"), zeroline: false,
    automargin: true, fixedrange: true, ...declared, title: { standoff: 8, font: { size: 12 }, ...declared.title },
  });
  const themed = {
    showlegend: true,
    ...layout,
    xaxis: axis(layout.xaxis),
    yaxis: axis(layout.yaxis),
    font: { family: style.fontFamily, size: 12, color: colour("--soft") },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    margin: { l: 10, r: 14, t: 30, b: 10 },
    paper_bgcolor: "transparent", plot_bgcolor: "transparent", hovermode: "closest", dragmode: false,
  };
  Plotly.newPlot(element, traces, themed, { displayModeBar: false, responsive: true });
  element.on("plotly_click", ({ points }) => points[0].customdata && location.assign(points[0].customdata));
  element.on("plotly_hover", ({ points }) => element.classList.toggle("linked", Boolean(points[0].customdata)));
  element.on("plotly_unhover", () => element.classList.remove("linked"));
}

// Narrows the panels by each choice in turn, so that every option leads to a panel.
function choose(panels) {
  const controls = [];
  for (const name of new Set(panels.flatMap((panel) => Object.keys(panel.choices)))) {
    const offered = new Set(panels.map((panel) => panel.choices[name]).filter(Boolean));
    if (!offered.size) continue;
    const value = offered.has(chosen[name]) ? chosen[name] : [...offered][0];
    panels = panels.filter((panel) => panel.choices[name] === value);
    if (offered.size > 1) {
      controls.push(select(name, [...offered].map((option) => [option, option]), value, (option) => {
        chosen[name] = option;
        history.replaceState(null, "", `?${new URLSearchParams(chosen)}${location.hash}`);
        redraws.forEach((redraw) => redraw());
      }));
    } else if (!["models", "greedy", "plain"].includes(value)) {
      controls.push(h("span.choice", null, h("span", null, name), h("b", null, value)));
    }
  }
  return [panels[0], controls];
}

function figure({ name, title, caption, panels, is_wide }) {
  const body = h("div");
  let shown;
  function redraw() {
    const [panel, controls] = choose(panels);
    if (panel === shown) return;
    shown = panel;
    const focused = body.contains(document.activeElement) && document.activeElement.name;
    for (const old of body.querySelectorAll(".plot")) {
      plots.delete(old);
      Plotly.purge(old);
    }
    const fileName = [name, ...Object.values(panel.choices)].join(" ");
    const save = h("button.plain", { onclick: () => download(fileName, panel.numbers) }, "Download CSV");
    const plot = panel.plot && h("div.plot", { style: `min-height:${panel.plot.layout.height}px`, role: "img", "aria-label": title });
    const numbers = [table(panel.table), save];
    body.replaceChildren(
      h("div.choices", null, controls),
      ...(plot ? [plot, h("details", null, h("summary", null, "Numbers and cases"), numbers)] : numbers),
    );
    if (focused) body.querySelector(`select[name="${focused}"]`)?.focus();
    if (plot) plots.set(plot, panel.plot);
    if (plot?.isConnected) draw(plot, panel.plot);
  }
  redraws.push(redraw);
  redraw();
  const heading = h("figcaption", null, title && h("h3", null, title), caption && h("p", null, caption));
  return h(is_wide ? "figure.wide" : "figure", null, heading, body);
}

function section({ title, figures, notes }) {
  const drawn = figures.filter(({ panels }) => panels.length).map(figure);
  if (!drawn.length && !notes.length) return null;
  const more = notes.filter(({ tone }) => tone === "more");
  return h("section", { id: title.toLowerCase().match(/\w+/g)?.join("-") },
    title && h("div.title", null, h("h2", null, title), more.map(note)),
    notes.filter(({ tone }) => tone !== "more").map(note),
    h("div.figures", null, drawn));
}

const sections = data.sections.map(section);
// The overview's first section gives the reasons for its answers.
const answers = data.answers.length > 0 && [h("div.answers", null, data.answers.map(section)), sections.shift(), warnings(true)];
main.append(...[h("h1", null, data.title), answers, h("p.lead", null, data.lead), sections].flat().filter(Boolean));
// The tables are shown before the chart library has loaded.
const drawAll = () => plots.forEach((plot, element) => draw(element, plot));
addEventListener("DOMContentLoaded", () => {
  drawAll();
  main.dataset.ready = "true";
});
addEventListener("themechange", () => main.dataset.ready && drawAll());

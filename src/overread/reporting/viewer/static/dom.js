// What every page shares. Strings reach a page only as text nodes, so an answer's HTML stays text.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");

// h("a.more", {href}, "text", child, [children]). Empty attributes and children are left out.
function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value) element.setAttribute(name, value);
  }
  element.append(...children.flat(3).filter(Boolean));
  return element;
}

const spaced = (name) => String(name).replaceAll("_", " ");
const count = (number) => number.toLocaleString("en-US");

function select(label, options, value, onChange) {
  const list = h("select", { name: label, autocomplete: "off", onchange: () => onChange(list.value) });
  for (const [option, text] of options) list.add(new Option(text, option, option === value, option === value));
  return h("label.choice", null, h("span", null, spaced(label)), list);
}

function note({ text, detail, href, tone }) {
  const parts = [text, detail].filter(Boolean);
  const last = parts.pop();
  return h(`p.note.${tone ?? ""}`, null, parts.map((part) => `${part} `), href ? h("a", { href }, last) : last);
}

// The age is worked out here, so that an exported page does not stay young.
function standing({ notes, finished_at }) {
  const minutes = Math.max(0, (Date.now() - Date.parse(finished_at)) / 60_000);
  const [size, unit] = [[1440, "day"], [60, "hour"], [1, "minute"]].find(([length]) => minutes >= 2 * length) ?? [1, "minute"];
  const ago = minutes < 2 ? "a moment ago" : `${Math.floor(minutes / size)} ${unit}s ago`;
  const date = () => h("time", null, `(${finished_at.slice(0, 16).replace("T", " ")} UTC)`);
  if (finished_at) document.querySelector("header .run").append(`Results from ${ago} `, date());
  return h("aside.standing", null, notes.map(note));
}

// They stand above a page, unless it begins with answers.
function warnings(open) {
  const listed = data.standing.warnings;
  return h("aside.standing", null, listed.length > 0 && h("details.note.warning", { open },
    h("summary", null, `This run has ${listed.length} warning${listed.length > 1 ? "s" : ""}`),
    h("ul", null, listed.map((warning) => h("li", null, warning)))));
}
main.append(standing(data.standing), data.answers?.length ? "" : warnings(false));

// A page that comes back from the browser's cache still has the choice that led away from it.
addEventListener("pageshow", () => {
  for (const option of document.querySelectorAll("option")) option.selected = option.defaultSelected;
});

// A spreadsheet would run text that starts like a formula. overread.core.text.as_cell has the same rule.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const isFormula = /^[=+\-@\t\r]/.test(value);
  return `"${((isFormula ? "'" : "") + value).replaceAll('"', '""')}"`;
}

function download(name, rows) {
  // With a byte-order mark, without which Excel garbles accents.
  const text = "\ufeff" + rows.map((row) => row.map(csvCell).join(",") + "\r\n").join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  h("a", { href, download: `${name.toLowerCase().replace(/\W+/g, "-")}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

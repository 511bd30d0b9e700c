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
  const list = h("select", { name: label, onchange: () => onChange(list.value) });
  for (const [own, text] of options) list.add(new Option(text, own, false, own === value));
  return h("label.choice", null, h("span", null, spaced(label)), list);
}

function note({ text, href, tone }) {
  return h(`p.note.${tone ?? ""}`, null, href ? h("a", { href }, text) : text);
}

// A spreadsheet would run text that starts like a formula. overread.text.as_cell has the same rule.
function csvCell(value) {
  const isFormula = typeof value === "string" && /^[=+\-@\t\r]/.test(value);
  return `"${((isFormula ? "'" : "") + (value ?? "")).replaceAll('"', '""')}"`;
}

function download(name, rows) {
  // With a byte-order mark, without which Excel garbles accents.
  const text = "\ufeff" + rows.map((row) => row.map(csvCell).join(",") + "\r\n").join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  h("a", { href, download: `${name.toLowerCase().replace(/\W+/g, "-")}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

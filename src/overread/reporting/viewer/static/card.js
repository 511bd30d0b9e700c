// One case, as overread.reporting.viewer.cases.details describes it.
"use strict";

const SEVERITIES = { 1: "minor", 2: "could change care", 3: "dangerous" };
const TONES = { hallucination: "danger", miss: "warning", correct: "good" };
const MARKS = { hallucination: "✗", miss: "✗", correct: "✓" };

const percent = (share) => `${(100 * share).toFixed(1)}%`;
const field = (name, ...content) => h("div.field", null, h("h4", null, name), h("div", null, content));

// The verdict, for a model that was scored by its probability of yes.
function answerText({ status, text, p_true }) {
  if (status !== "ok") return `No answer (${spaced(status)})${text ? `: ${text}` : ""}`;
  if (text || p_true === null) return text ?? "";
  return p_true === 0.5 ? "A tie" : p_true > 0.5 ? "Yes" : "No";
}

function picture(item) {
  const images = (names) => names.map((src) => h("img", { src, alt: `Scan of ${item.study_id}`, onclick: enlarge }));
  const boxes = (item.boxes ?? []).map(({ corners: [left, top, right, bottom], kind, label }) =>
    h(`span.box.${kind}`, { style: `inset:${[top, 1 - right, 1 - bottom, left].map(percent).join(" ")}` }, h("i", null, label)));
  const frames = h(item.pictures.length > 1 ? "div.frames.stack" : "div.frames", null, images(item.region ? [item.region.picture] : item.pictures), boxes);
  const shown = item.condition === "blind" ? "The model was not shown this picture."
    : boxes.length ? "As the model saw it, apart from the labelled outlines." : "As the model saw it.";
  const toggle = item.region && h("label", null,
    h("input", { type: "checkbox", checked: true, onchange: ({ target }) =>
      frames.replaceChildren(...images(target.checked ? [item.region.picture] : item.pictures), ...boxes) }),
    ` Outline the region that ${item.decoding} used (${percent(item.region.share)} of the picture)`);
  return h(item.condition === "blind" ? "div.picture.unseen" : "div.picture", null, frames, h("small", null, toggle || shown));
}

function enlarge({ target }) {
  const copies = [target, ...target.parentNode.querySelectorAll(".box")].map((element) => element.cloneNode(true));
  const dialog = h("dialog", { onclick: () => dialog.close(), onclose: () => dialog.remove() }, h("div.frames", null, copies));
  document.body.append(dialog);
  dialog.showModal();
}

const marked = (spans) => spans.map(({ text, errors }) => (errors.length ? h("mark", { title: errors.join("; ") }, text) : text));

function trace([baseline, ...others], attribution) {
  const verdict = (outcome, name) => outcome &&
    h(`span.badge.${TONES[outcome] ?? ""}`, null, name === "answer" && outcome === "hallucination" ? "wrong" : outcome);
  const written = ({ status, sections }) => [
    status !== "ok" && h("small", null, `No whole trace (${spaced(status)}).`),
    h("div.sections", null, sections.map(({ name, given, outcome, spans }) => [
      h("small", null, name),
      h(given ? "p.given" : "p", null, marked(spans), given && h("span.badge", null, given), verdict(outcome, name)),
    ])),
  ];
  // Each stage is judged in one setting, so the settings with an error are open.
  const isOpen = ({ sections }) => sections.slice(0, -1).some(({ outcome }) => ["hallucination", "miss"].includes(outcome));
  return [
    field("Trace", written(baseline)),
    others.length > 0 && field("Replaced",
      others.map((setting) => h("details", { open: isOpen(setting) },
        h("summary", null, `${setting.name} `, verdict(setting.sections.at(-1).outcome, "answer")), written(setting))),
      attribution && h("p", null, "Attributed to: ", h("b", null, attribution))),
  ];
}

function answer(item) {
  const hasSpans = item.status === "ok" && item.spans?.length;
  const words = hasSpans ? marked(item.spans) : answerText(item);
  const isProbability = item.p_true !== null && item.scoring_path !== "text" && !item.second_reply;
  const settledBy = { entailment: "The entailment model read it as", judged: "The judge read it as" }[item.scoring_path];
  return field("Answer",
    h("p.answer", null, words),
    isProbability && h("small", null, `Probability of yes: ${item.p_true.toFixed(3)}`),
    item.second_reply && h("small", null, `${settledBy ?? "Asked again for one word, it said"}: ${item.second_reply}`),
    item.reading && h("small", null, item.reading),
    item.is_cut_off && h("small", null, "It was cut off at its limit of tokens."),
    item.greedy_text && h("small", null, `Under greedy: ${item.greedy_text}`),
    item.errors?.length > 0 && h("ul.errors", null, item.errors.map(({ words, severity, by }) =>
      h("li", null, h(`span.badge.${severity === 3 ? "danger" : "warning"}`, null, SEVERITIES[severity]), ` ${words} `, h("small", null, `found by ${by}`)))));
}

function conversation(turns) {
  return field("Dialogue", turns.map(({ asked, answer: reply, outcome, note }) => [
    h("p.quoted", null, asked),
    h("p.answer", null, answerText(reply), " ", outcome && h(`span.badge.${TONES[outcome] ?? ""}`, null, note ?? outcome)),
  ]));
}

function chain(steps) {
  return field("Chain", h("ol.chain", null, steps.map(({ step, is_first_broken, statements }) =>
    h(is_first_broken ? "li.broken" : "li", null,
      h("b", null, step, is_first_broken && h("em", null, "first break")),
      statements.map(({ text, is_true, outcome, is_this }) =>
        h(`p.${TONES[outcome] ?? ""}.${is_this ? "this" : ""}`, { title: outcome },
          h("i", null, MARKS[outcome] ?? "?"), ` ${text} `, h("small", null, `(${is_true})`)))))));
}

function card(item) {
  const isWrong = item.outcome === "hallucination";
  const severity = item.gravity;
  const topics = item.errors ? [] : item.topics.slice(0, 1).flatMap((topic) => [isWrong && topic.category, topic.finding]);
  const about = [item.step && `step ${item.step}`, item.part, item.condition !== "plain" && item.condition, ...topics];
  const rival = ({ name, outcome, item_id, model, decoding }) => {
    const isHeld = window.exportedCases?.some((other) => other.item_id === item_id && other.model === model && other.decoding === decoding) ?? true;
    const href = isHeld && `cases.html?${new URLSearchParams({ benchmark: item.benchmark, item_id, model, decoding })}`;
    return h(`${isHeld ? "a" : "span"}.badge.${TONES[outcome] ?? ""}`, { href, title: outcome }, `${MARKS[outcome] ?? ""} ${name}`);
  };
  return h("article.case", null,
    item.pictures.length > 0 && picture(item),
    h("div.story", null,
      h("div.top", null,
        h("h3", null, item.model, item.decoding !== "greedy" && ` (${item.decoding})`, item.is_control && " (control)"),
        h(`span.badge.${TONES[item.outcome] ?? ""}`, null, isWrong && item.errors ? "has an error" : isWrong && item.settings ? "wrong answer" : item.outcome),
        severity > 0 && h(`span.badge.${severity === 3 ? "danger" : ""}`, null, SEVERITIES[severity]),
        h("small", null, about.filter(Boolean).map(spaced).join(" · "))),
      item.context && field("Told", h("p.quoted", null, item.context)),
      item.turns ? conversation(item.turns) : [
        field(item.step ? "Statement" : "Asked", h("p.asked", null, item.asked)),
        item.settings ? trace(item.settings, item.attribution) : answer(item),
      ],
      item.earlier && field("Earlier", h("p.earlier", null, answerText(item.earlier)),
        h("small", null, item.earlier.p_true === null ? "" : `Probability of yes: ${item.earlier.p_true.toFixed(3)}. `, `In run ${item.earlier.run_id}.`)),
      field("Truth", h("p", null, item.truth),
        item.evidence.map(({ fact, origin }) => h("small", null, `${fact}, ${origin}`)),
        item.reference && h("p.quoted", null, item.reference)),
      item.chain?.length > 0 && chain(item.chain),
      item.others.length > 0 && field("Others", h("div.rivals", null, item.others.map(rival))),
      item.prompt !== null && h("details", null, h("summary", null, "The whole prompt"), h("pre", null, item.prompt)),
      h("small.ids", null, `Study ${item.study_id} · item ${item.item_id}`)));
}

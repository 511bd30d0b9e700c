// One case, as overread.viewer.cases.details describes it.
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

function picture(own) {
  const images = (names) => names.map((src) => h("img", { src, alt: `Scan of ${own.study_id}`, onclick: enlarge }));
  const boxes = (own.boxes ?? []).map(({ corners: [left, top, right, bottom], kind, label }) =>
    h(`span.box.${kind}`, { style: `inset:${[top, 1 - right, 1 - bottom, left].map(percent).join(" ")}` }, h("i", null, label)));
  const frames = h(own.pictures.length > 1 ? "div.frames.stack" : "div.frames", null, images(own.region ? [own.region.picture] : own.pictures), boxes);
  const shown = own.condition === "blind" ? "The model was not shown this picture."
    : boxes.length ? "As the model saw it, apart from the labelled outlines." : "As the model saw it.";
  const toggle = own.region && h("label", null,
    h("input", { type: "checkbox", checked: true, onchange: ({ target }) =>
      frames.replaceChildren(...images(target.checked ? [own.region.picture] : own.pictures), ...boxes) }),
    ` Outline the region that ${own.decoding} used (${percent(own.region.share)} of the picture)`);
  return h(own.condition === "blind" ? "div.picture.unseen" : "div.picture", null, frames, h("small", null, toggle || shown));
}

function enlarge({ target }) {
  const dialog = h("dialog", { onclick: () => dialog.close(), onclose: () => dialog.remove() }, target.cloneNode());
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
      others.map((own) => h("details", { open: isOpen(own) },
        h("summary", null, `${own.name} `, verdict(own.sections.at(-1).outcome, "answer")), written(own))),
      attribution && h("p", null, "Attributed to: ", h("b", null, attribution))),
  ];
}

function answer(own) {
  const hasSpans = own.status === "ok" && own.spans?.length;
  const words = hasSpans ? marked(own.spans) : answerText(own);
  const isProbability = own.p_true !== null && own.scoring_path !== "text" && !own.second_reply;
  const settledBy = { entailment: "The entailment model read it as", judged: "The judge read it as" }[own.scoring_path];
  return field("Answer",
    h("p.answer", null, words),
    isProbability && h("small", null, `Probability of yes: ${own.p_true.toFixed(3)}`),
    own.second_reply && h("small", null, `${settledBy ?? "Asked again for one word, it said"}: ${own.second_reply}`),
    own.reading && h("small", null, own.reading),
    own.is_cut_off && h("small", null, "It was cut off at its limit of tokens."),
    own.greedy_text && h("small", null, `Under greedy: ${own.greedy_text}`),
    own.errors?.length > 0 && h("ul.errors", null, own.errors.map(({ words, severity, by }) =>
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

function card(own) {
  const isWrong = own.outcome === "hallucination";
  const severity = own.gravity;
  const topics = own.errors ? [] : own.topics.slice(0, 1).flatMap((topic) => [isWrong && topic.category, topic.finding]);
  const about = [own.step && `step ${own.step}`, own.part, own.condition !== "plain" && own.condition, ...topics];
  const rival = ({ name, outcome, item_id, model, decoding }) =>
    h(`a.badge.${TONES[outcome] ?? ""}`,
      { href: `cases.html?${new URLSearchParams({ benchmark: own.benchmark, item_id, model, decoding })}`, title: outcome },
      `${MARKS[outcome] ?? ""} ${name}`);
  return h("article.case", null,
    own.pictures.length > 0 && picture(own),
    h("div.story", null,
      h("div.top", null,
        h("h3", null, own.model, own.decoding !== "greedy" && ` (${own.decoding})`, own.is_control && " (control)"),
        h(`span.badge.${TONES[own.outcome] ?? ""}`, null, isWrong && own.errors ? "has an error" : isWrong && own.settings ? "wrong answer" : own.outcome),
        severity > 0 && h(`span.badge.${severity === 3 ? "danger" : ""}`, null, SEVERITIES[severity]),
        h("small", null, about.filter(Boolean).map(spaced).join(" · "))),
      own.context && field("Told", h("p.quoted", null, own.context)),
      own.turns ? conversation(own.turns) : [
        field(own.step ? "Statement" : "Asked", h("p.asked", null, own.asked)),
        own.settings ? trace(own.settings, own.attribution) : answer(own),
      ],
      own.earlier && field("Earlier", h("p.earlier", null, answerText(own.earlier)),
        h("small", null, own.earlier.p_true === null ? "" : `Probability of yes: ${own.earlier.p_true.toFixed(3)}. `, `In run ${own.earlier.run_id}.`)),
      field("Truth", h("p", null, own.truth),
        own.evidence.map(({ fact, origin }) => h("small", null, `${fact}, ${origin}`)),
        own.reference && h("p.quoted", null, own.reference)),
      own.chain?.length > 0 && chain(own.chain),
      own.others.length > 0 && field("Others", h("div.rivals", null, own.others.map(rival))),
      own.prompt !== null && h("details", null, h("summary", null, "The whole prompt"), h("pre", null, own.prompt)),
      h("small.ids", null, `Study ${own.study_id} · item ${own.item_id}`)));
}

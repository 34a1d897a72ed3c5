// One task's page: try it, see why, correct it, and read its card.

import { api, attempt, card, chips, count, el, form, note, percent, problem } from "./common.js";
import { inputsFor } from "./inputs.js";
import { snippets } from "./snippets.js";

const BARS_SHOWN = 5;
const TYPING_PAUSE_MS = 120;
const HEADS = { linear: "Linear", network: "Small network", trees: "Boosted trees", kernel: "Kernel" };

const bar = (name, share, value, against = false) => [
  el("span.name", { title: name }, name),
  el(against ? "div.bar.against" : "div.bar", {}, el("i", { style: `width: ${share * 100}%` })),
  el("span.number", {}, value),
];

function answerView(reply) {
  const ranked = Object.entries(reply.probabilities).sort((a, b) => b[1] - a[1]);
  const strongest = Math.max(...reply.drivers.map(({ effect }) => Math.abs(effect))) || 1;
  const took = reply.embedding_ms + reply.classifier_ms;
  return el("div", {},
    el("div.verdict", {},
      el("strong", {}, reply.flags ? reply.flags.join(", ") || "No flags" : reply.label),
      el("span.muted.small", {},
        reply.out_of_scope && "out of scope · ",
        took < 1 ? `${Math.round(took * 1000)} µs` : `${count(Number(took.toPrecision(2)))} ms`),
    ),
    el("div.bars.odds", {}, ranked.slice(0, reply.flags ? Infinity : BARS_SHOWN).map(([label, p]) => bar(label, p, percent(p)))),
    reply.unknown_phrases && note(`Phrases that the parser does not know, and ignored: ${reply.unknown_phrases}, such as “${reply.first_unknown_phrase}”.`),
    el("h3", { title: "Each feature's effect on the answer's log-odds" }, "What drove it"),
    el("div.bars.drivers", {}, reply.drivers.slice(0, BARS_SHOWN).map(({ feature, effect }) =>
      bar(feature, Math.abs(effect) / strongest, `${effect < 0 ? "−" : "+"}${Math.abs(effect).toFixed(2)}`, effect < 0))),
    !reply.drivers.length && el("p.muted.small", {}, "Nothing sets this input apart from a typical one. Change it to see what counts."),
  );
}

function correctionForm(task, input, reply, onRetrained) {
  const labels = Object.keys(reply.probabilities).sort();
  const select = el("select", { ariaLabel: "The right answer" },
    labels.map((label) => el("option", { value: label, selected: label === reply.label }, label)));
  const boxes = labels.map((value) => el("input", { type: "checkbox", value, checked: reply.flags?.includes(value) }));
  const chosen = () => (reply.flags ? boxes.filter((box) => box.checked).map((box) => box.value) : select.value);
  const save = el("button", { ariaLabel: "Save correction" }, "Save");
  const retrain = el("button", { type: "button" }, "Retrain");
  const outlet = el("div");

  async function send(path, body) {
    const outcome = await api(path, { task_id: task.task_id, ...body });
    const message = [outcome.message, ...(outcome.notices ?? [])].join(" ");
    if (outcome.status === "retrained") await onRetrained(message);
    return [outcome.feedback_count && `Saved as correction ${outcome.feedback_count}.`, message].filter(Boolean).join(" ");
  }

  retrain.onclick = () => attempt(retrain, outlet, "Retraining…", () => send("v1/retrain"));
  return form(
    () => attempt(save, outlet, "Saving…", () => send("v1/feedback", { ...input, correct_label: chosen() })),
    el("h3", {}, "Wrong? Give the right answer"),
    el("div.actions", {},
      reply.flags ? boxes.map((box) => el("label", {}, box, ` ${box.value}`)) : select,
      save,
      !task.shipped && retrain,
    ),
    outlet,
  );
}

function figures(task) {
  const { accuracy, macro_f1, calibration_error } = task.held_out;
  const entries = [
    ["Held-out accuracy", accuracy != null && percent(accuracy)],
    ["Macro F1", macro_f1?.toFixed(3)],
    ["Calibration error", calibration_error?.toFixed(3)],
    ["Training rows", count(task.train_examples)],
  ];
  return el("dl.figures", {}, entries.map(([name, value]) => value && el("div", {}, el("dt", {}, name), el("dd", {}, value))));
}

function modelCard(task) {
  const { interval, rows } = task.held_out;
  const instructions = task.question?.instructions;
  const facts = [
    ["Question", typeof instructions === "string" && instructions],
    ["Head", HEADS[task.head] ?? task.head],
    ["Encoder", task.backend === "onnx" ? task.encoder : "None"],
    ["Accuracy", interval && `${interval.map(percent).join(" to ")} (95% interval, ${count(rows)} rows)`],
    ["Trained", task.created.slice(0, 10)],
    ["Revision", task.revision.slice(0, 12)],
    ["Licence", task.license],
    ["Credit", task.credit],
  ];
  return card("Model card",
    el("dl.facts", {}, facts.map(([name, value]) => value && [el("dt", {}, name), el("dd", {}, value)])),
    task.n_classes > 0 && [el("h3", {}, `${task.n_classes} ${task.kind}`), chips(Object.values(task.labels))],
  );
}

export function taskPage(task, writable, notices = []) {
  const inputs = inputsFor(task);
  const code = snippets(task);
  const answer = el("div", { id: "answer", ariaLive: "polite" });
  const correction = el("div");
  const parts = { figures: figures(task), card: modelCard(task) };
  let latest = 0;
  let pause;

  async function decide() {
    clearTimeout(pause);
    const turn = ++latest;
    const input = inputs.read();
    code.show(input);
    correction.inert = true; // It belongs to the answer on show, until the next one comes.
    if (!input) correction.replaceChildren();
    if (!input) return answer.replaceChildren(el("div.empty", {}, "The answer appears as you type."));
    const waiting = el("div.empty", {}, "Loading the model. The first time, its encoder is downloaded.");
    const slow = setTimeout(() => turn === latest && answer.replaceChildren(waiting), 700);
    const reply = await api("v1/predict", { task: task.task_id, ...input, explain: true }).catch((error) => error);
    clearTimeout(slow);
    if (turn !== latest) return;
    correction.inert = false;
    correction.replaceChildren();
    if (reply instanceof Error) return answer.replaceChildren(problem(reply.message));
    answer.replaceChildren(answerView(reply));
    if (writable) correction.replaceChildren(correctionForm(task, input, reply, showRetrained));
  }

  async function showRetrained(message) {
    const newer = await api(`v1/capabilities/${task.task_id}`);
    parts.figures.replaceChildren(...figures(newer).children);
    parts.card.replaceChildren(...modelCard(newer).children);
    await decide();
    correction.append(note(message));
  }

  const tryIt = form(decide, inputs.element, el("button.primary", {}, "Decide"));
  tryIt.oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(decide, TYPING_PAUSE_MS);
  };
  decide();
  return el("div", {},
    el("h1", {}, task.task_id),
    el("p.muted", {}, task.description),
    notices.map((text) => el("p.note.notice", {}, text)),
    parts.figures,
    el("div.columns", {},
      el("div", {}, card("Try it", tryIt), parts.card),
      el("div", {}, card("Answer", answer, correction), code.element),
    ),
  );
}

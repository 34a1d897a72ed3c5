// Training a task from an uploaded file.

import { api, attempt, card, count, el, field, form } from "./common.js";

const MAX_BYTES = 32 * 2 ** 20;

function uploadForm(tasks) {
  const file = el("input", { type: "file", required: true, ariaLabel: "File of labelled rows" });
  const chosen = el("strong", {}, "Choose a file, or drop it here");
  const name = el("input", {
    required: true, maxLength: 64, pattern: "[A-Za-z0-9_\\-]+", title: "Letters, digits, _ and -", placeholder: "tickets",
  });
  const label = el("input", { required: true, value: "label" });
  const features = el("input", { placeholder: "All the others" });
  const description = el("input", { placeholder: "Which team takes a ticket" });
  const encoder = el("select", {},
    el("option", { value: "auto" }, "Words and meaning (one download)"),
    el("option", { value: "none" }, "Words only (fastest)"),
  );
  const submit = el("button.primary", {}, "Train");
  const outlet = el("div");

  file.onchange = () => {
    const [picked] = file.files;
    if (!picked) return;
    chosen.textContent = `${picked.name} (${count(Math.ceil(picked.size / 1024))} KB)`;
    name.value ||= picked.name.split(".")[0].replace(/[^\w-]+/g, "_").slice(0, 64);
  };

  async function train() {
    const [picked] = file.files;
    if (picked.size > MAX_BYTES) throw new Error("The file is over 32 MiB: use `engrain train` for it.");
    const query = new URLSearchParams({
      task_id: name.value, filename: picked.name, label: label.value,
      features: features.value, description: description.value, encoder: encoder.value,
    });
    const trained = await api(`v1/train/file?${query}`, picked);
    if (outlet.isConnected) {
      location.hash = `#/tasks/${trained.task_id}`;
      history.replaceState({ notices: trained.notices }, "");
    }
    return "Trained.";
  }

  const isWanted = () => !tasks.some((task) => task.task_id === name.value && !task.shipped) ||
    confirm(`Replace the task ${name.value}?`);
  return form(() => isWanted() && attempt(submit, outlet, "Training. This takes seconds to a few minutes…", train),
    el("div.drop", {}, chosen, el("span.muted.small", {}, "CSV, TSV, JSON Lines, JSON, Parquet or xlsx, up to 32 MiB"), file),
    field("Task name", name),
    field("Label column", label),
    field("Feature columns, with commas", features),
    field("Description", description),
    field("How to read text", encoder),
    submit,
    outlet,
  );
}

export function trainPage({ capabilities, writable }) {
  return el("div.narrow", {},
    el("h1", {}, "Train a task"),
    el("p.muted", {}, "Bring rows with a label column: text, numbers, categories or a mix. There is nothing to tune."),
    writable ? el("section.card", {}, uploadForm(capabilities)) : card("Training is off on this server",
      el("p", {}, "To upload, train and correct from this page, start it with:"),
      el("pre", {}, "engrain serve --enable-training"),
    ),
  );
}

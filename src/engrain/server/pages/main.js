// Shows the page that the address names: #/ (the catalogue), #/tasks/NAME or #/train.

import { cataloguePage } from "./catalogue.js";
import { api, card, el, field, form, problem, token } from "./common.js";
import { taskPage } from "./task.js";
import { trainPage } from "./train.js";

async function page(section, name) {
  const listing = await api("v1/capabilities");
  if (section === "train") return trainPage(listing);
  if (section === "tasks" && name) return taskPage(await api(`v1/capabilities/${name}`), listing.writable, history.state?.notices);
  return cataloguePage(listing);
}

function tokenPage() {
  const input = el("input", { type: "password", required: true, autocomplete: "off" });
  const submit = () => {
    token.set(input.value.trim());
    show();
  };
  return el("div.narrow", {}, card("This server needs its token",
    form(submit, field("Token", input), el("button.primary", {}, "Continue")),
    token.get() && problem("That token was not accepted."),
  ));
}

async function show() {
  const address = location.hash;
  const [, section, name] = address.split("/");
  const content = await page(section, name).catch((error) =>
    error.status === 401 ? tokenPage() : problem(error.message));
  if (address !== location.hash) return;
  document.querySelector("main").replaceChildren(content);
  document.title = `${content.querySelector("h1")?.textContent ?? "Playground"} · Engrain`;
  document.querySelector("#nav-tasks").ariaCurrent = section === "train" ? null : "page";
  document.querySelector("#nav-train").ariaCurrent = section === "train" ? "page" : null;
  scrollTo(0, 0);
}

addEventListener("hashchange", show);
show();

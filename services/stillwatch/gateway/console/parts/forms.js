// Labelled fields, and reading them.

import { call } from "../site/api.js";
import { keepQuery } from "./address.js";
import { h } from "./dom.js";
import { BACKGROUND_DELAY_SECONDS } from "./loading.js";

const MAX_CHARACTERS = 200;
export const MAX_NOTE_CHARACTERS = 2000;
const TYPING_MILLISECONDS = 200;
let hints = 0;

export function field(label, control, hint = "") {
  const id = `hint-${++hints}`;
  if (hint) control.setAttribute("aria-describedby", id);
  return h(
    "div",
    { class: "field" },
    h("label", {}, h("span", {}, label), control),
    hint && h("small", { id }, hint),
  );
}

export function input(name, value = "", settings = {}) {
  return h("input", { name, maxLength: MAX_CHARACTERS, autocomplete: "off", ...settings, value });
}

/** `choices` are pairs of a value and its words. */
export function select(name, choices, value = "") {
  return h(
    "select",
    { name, value },
    choices.map(([each, words]) => h("option", { value: each }, words)),
  );
}

export function checkbox(label, settings = {}) {
  return h("label", { class: "tick" }, h("input", { type: "checkbox", ...settings }), label);
}

export const values = (form) => Object.fromEntries(new FormData(form));

export async function watchlistIds(signal) {
  return (await call("PeopleService/ListWatchlists", {}, signal)).watchlists.map(
    (each) => each.watchlist_id,
  );
}

/** A select that fetches its options from `names()` after a short delay, or when first used. */
export function lazySelect(name, anyWords, value, names) {
  const control = select(name, [["", anyWords], ...(value ? [[value, value]] : [])], value);
  const add = (all) =>
    control.append(
      ...all.filter((each) => each !== value).map((each) => h("option", { value: each }, each)),
    );
  let asked = false;
  function load() {
    if (asked || !control.isConnected) return;
    asked = true;
    names().then(add, () => (asked = false));
  }
  control.onfocus = control.onpointerenter = load;
  setTimeout(load, 1000 * BACKGROUND_DELAY_SECONDS);
  return control;
}

export function watchlistTicks(all, chosen, hint = "") {
  return h(
    "fieldset",
    {},
    h("legend", {}, "Watchlists"),
    h(
      "div",
      { class: "row" },
      all.map((value) =>
        checkbox(value, { name: "watchlists", value, checked: chosen.includes(value) }),
      ),
    ),
    hint && h("small", {}, hint),
  );
}

export const tickedWatchlists = (form) => new FormData(form).getAll("watchlists");

/** Filters that apply as they change, and stay in the address. */
export function filters(apply, ...fields) {
  let timer;
  function changed(event) {
    event.preventDefault();
    clearTimeout(timer);
    const typed = event instanceof InputEvent;
    timer = setTimeout(
      () => {
        if (!form.isConnected) return;
        keepQuery(values(form));
        apply();
      },
      typed ? TYPING_MILLISECONDS : 0,
    );
  }
  const form = h(
    "form",
    { class: "filters", role: "search", oninput: changed, onsubmit: changed },
    fields,
  );
  return form;
}

export function periodFields(query) {
  const moment = (name) =>
    input(name, query[name], {
      type: "datetime-local",
      min: "1970-01-02T00:00",
      max: "9998-12-31T23:59",
    });
  return [field("From", moment("since")), field("Until", moment("until"))];
}

export function period({ since, until }) {
  const stamp = (local) => (local ? new Date(local).toISOString() : undefined);
  return { since: stamp(since), until: stamp(until) };
}

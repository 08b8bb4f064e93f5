// Headings, and what a page says when it is empty, has failed or has done something.

import { button, fill, h } from "./dom.js";
import { sentence } from "./words.js";

const TOAST_SECONDS = 6;

export const toasts = h("div", { class: "toasts", role: "status" });

export function heading(title, ...actions) {
  return h("div", { class: "heading" }, h("h1", {}, title), h("div", { class: "row" }, actions));
}

export function empty(title, ...advice) {
  return h(
    "div",
    { class: "empty" },
    h("p", {}, h("strong", {}, title)),
    advice.map((each) => each && h("p", {}, each)),
  );
}

export function notice(tone, ...words) {
  return h("div", { class: `notice ${tone}` }, h("div", {}, words));
}

/** A notice that shows the error, or null if the call was merely aborted. */
export function problem(error, retry = null, lead = "") {
  if (error.name === "AbortError") return null;
  if (!error.code) reportError(error);
  return h(
    "div",
    { class: "notice bad", role: "alert" },
    h("div", {}, `${lead} ${sentence(error.message)}`.trim()),
    retry && button("Try again", retry),
  );
}

export function toast(...words) {
  const shown = h("div", {}, words);
  fill(toasts, shown);
  setTimeout(() => shown.remove(), 1000 * TOAST_SECONDS);
}

/** A listener that runs once at a time, and shows in `place` why it failed. */
export function attempt(place, work) {
  let busy = false;
  return async (event) => {
    event?.preventDefault();
    if (busy) return;
    busy = true;
    const control = event?.submitter ?? event?.currentTarget;
    control?.setAttribute("aria-busy", true);
    fill(place);
    try {
      await work(event);
    } catch (error) {
      fill(place, problem(error));
    } finally {
      busy = false;
      control?.removeAttribute("aria-busy");
    }
  };
}

// The count of alerts that came while the guard was looking at something else.

import { watch } from "../site/watch.js";
import { chime } from "./chime.js";
import { fill, h } from "./dom.js";

export const unseenCount = h("span", { class: "count" });
let unseen = 0;
let title = "";
let showsAll = false;

export function setTitle(words) {
  title = words;
  show();
}

/** Whether every new alert appears on the page. It does not under a filter, or on a later page. */
export function showingNewAlerts(all) {
  showsAll = all;
  show();
}

function show() {
  if (showsAll && !document.hidden) unseen = 0;
  fill(unseenCount, unseen > 0 && [unseen, h("span", { class: "spoken" }, " new")]);
  if (title) document.title = `${unseen ? `(${unseen}) ` : ""}${title} · Stillwatch`;
}

watch.addEventListener("alert", () => {
  unseen++;
  show();
  chime();
});
document.addEventListener("visibilitychange", show);

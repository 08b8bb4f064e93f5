// The Alerts page's single-key commands.

import { button, h } from "../../parts/dom.js";
import { may } from "../../site/session.js";

const ARROWS = { arrowdown: "j", arrowup: "k" };

export function listenForKeys(signal, commands) {
  document.addEventListener(
    "keydown",
    (event) => {
      const typing = event.target.matches("input:not([type=checkbox]), select, textarea");
      if (typing || event.ctrlKey || event.metaKey || event.altKey || !event.key) return;
      if (document.querySelector("dialog[open]")) return;
      const pressed = event.key.toLowerCase();
      const key = (event.target.closest(".sightings") && ARROWS[pressed]) || pressed;
      // A key that is held down may move through the list, but decides nothing twice.
      if (!Object.hasOwn(commands, key) || (event.repeat && !"jk".includes(key))) return;
      event.preventDefault();
      commands[key]();
    },
    { signal },
  );
}

export function keyButton(label, key, act, tone) {
  const words = [label, h("kbd", { "aria-hidden": true }, key)];
  return button(words, act, { class: tone, "aria-keyshortcuts": key });
}

export function keyHelp() {
  const deciding = [
    ["C", "Confirm"],
    ["R", "Reject"],
    ["N", "Write a note"],
    ["U", "Undo"],
  ];
  const keys = [
    ["J", "Next sighting"],
    ["K", "Previous sighting"],
    ["S", "Show its newer alerts"],
    ...(may("operator") ? deciding : []),
  ];
  return [
    h("button", { class: "quiet wide-only", popovertarget: "shortcuts" }, "Shortcuts"),
    h(
      "div",
      { id: "shortcuts", popover: "auto", class: "menu stack" },
      keys.map(([key, words]) => h("p", {}, h("kbd", {}, key), " ", words)),
    ),
  ];
}

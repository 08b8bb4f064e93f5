// A modal form. It stays open, with what was typed, until its work succeeds.

import { button, h } from "./dom.js";
import { attempt } from "./notices.js";

let dialogs = 0;

/** Open the dialog. With `danger`, the focus starts on Cancel. */
export function ask({ title, body, action, danger = false, work }) {
  const id = `dialog-title-${++dialogs}`;
  const failure = h("div");
  const onsubmit = attempt(failure, async () => {
    await work(form);
    dialog.close();
  });
  const form = h(
    "form",
    { class: "stack", onsubmit },
    h("h2", { id }, title),
    body,
    failure,
    h(
      "div",
      { class: "row end" },
      button("Cancel", () => dialog.close(), { autofocus: danger }),
      h("button", { class: danger ? "danger solid" : "primary" }, action),
    ),
  );
  const dialog = h("dialog", { "aria-labelledby": id, onclose: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
  return form;
}

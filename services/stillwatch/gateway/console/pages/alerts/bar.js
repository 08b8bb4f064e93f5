// The foot of the review pane: the note, the buttons, and what a decision would cover.

import { fill, h } from "../../parts/dom.js";
import { input, MAX_NOTE_CHARACTERS } from "../../parts/forms.js";
import { counted } from "../../parts/words.js";
import { may } from "../../site/session.js";
import { keyButton } from "./keys.js";

export function decisionBar({ confirm, reject, showLater, leaveNote }) {
  const failure = h("div");
  const coverage = h("div", { class: "coverage", role: "status" });
  const note = input("note", "", {
    maxLength: MAX_NOTE_CHARACTERS,
    placeholder: "Note (optional)",
    "aria-label": "Note",
    onkeydown: (event) =>
      ["Enter", "Escape"].includes(event.key) && !event.isComposing && leaveNote(),
  });
  const buttons = [
    keyButton("Confirm", "C", confirm, "good"),
    keyButton("Reject", "R", reject, "danger"),
  ];
  const controls = may("operator") && h("div", { class: "decide" }, note, buttons);

  /** Update the bar. Each argument is a number of alerts. */
  function show({ shown, ticked, covered, later }) {
    // Unlike `disabled`, this leaves the focus on the button.
    for (const each of buttons) each.ariaDisabled = !covered;
    const more =
      later > 0 && keyButton(`Show ${counted(later, "newer alert")}`, "S", showLater, "primary");
    fill(coverage, more || h("small", {}, advice(shown, ticked, covered)));
  }
  return { element: h("footer", {}, failure, coverage, controls), note, failure, show };
}

function advice(shown, ticked, covered) {
  if (may("operator") && !ticked) return "Tick the faces to decide on.";
  if (!may("operator") || shown === 1) {
    return "A likeness is a lead, not proof. Relatives and look-alikes score high too.";
  }
  if (!covered) return "A decision covers the ticked faces once they have been on screen.";
  const rest = covered < ticked ? "Scroll to see the others." : "Untick a face to decide it apart.";
  return `Your decision covers ${covered} of ${counted(shown, "alert")}. ${rest}`;
}

// What the guard compares: the enrolled still, each captured face, and anyone else who fits.

import { h } from "../../parts/dom.js";
import { face } from "../../parts/face.js";
import { personLink } from "../../parts/words.js";
import { enrolledFace } from "../../site/pictures.js";
import { Capture } from "./capture.js";

export class Evidence {
  captures = new Map(); // By alert id.
  #faces = h("div", { class: "captures" });
  #closeMatches = h("div", { class: "close-matches" });
  #closeIds = new Set();
  #stillDrawn;
  #owner;

  /** `owner.changed` is called when what a decision would cover changes. */
  constructor({ person, pictures }, owner) {
    this.#owner = owner;
    // The alerts of someone whose last face was removed can still be decided.
    this.#stillDrawn = !pictures.length;
    const still = face(async () => pictures[0], "Enrolled still", { urgent: true });
    still.addEventListener("drawn", () => {
      this.#stillDrawn = true;
      owner.changed();
    });
    const id = h("small", {}, h("bdi", {}, person.person_id));
    const caption = h("figcaption", {}, h("strong", {}, "Enrolled still"), id);
    const enrolled = h("figure", { class: "enrolled" }, still, caption);
    this.element = h(
      "div",
      { class: "evidence", tabIndex: 0, role: "group", "aria-label": "Faces to compare" },
      this.#closeMatches,
      h("div", { class: "compare" }, enrolled, this.#faces),
    );
  }

  add(alert, ticked) {
    const capture = new Capture(alert, { ticked, ...this.#owner });
    this.captures.set(alert.alert_id, capture);
    this.#faces.append(capture.element);
    for (const match of alert.close_matches) this.#addCloseMatch(match);
    return capture;
  }

  ticked() {
    return [...this.captures.values()].filter((capture) => capture.tick.checked);
  }

  /** The captures that a decision would reach. */
  covered() {
    return this.#stillDrawn ? this.ticked().filter((capture) => capture.seen) : [];
  }

  #addCloseMatch(match) {
    if (this.#closeIds.has(match.person_id)) return;
    if (!this.#closeIds.size)
      this.#closeMatches.append(h("strong", {}, "Too close to tell apart from"));
    this.#closeIds.add(match.person_id);
    const still = face(() => enrolledFace(match.person_id), "", { urgent: true, size: "small" });
    this.#closeMatches.append(h("span", { class: "row" }, still, personLink(match)));
  }
}

// The sighting under review: the enrolled still beside each captured face, and the decision.
// A decision covers only alerts that are ticked and have been seen.

import { badge, button, fill, h } from "../../parts/dom.js";
import { face } from "../../parts/face.js";
import { input, MOST_NOTE_CHARACTERS } from "../../parts/forms.js";
import { CONFIRMED, decisionOf, OPEN, REJECTED } from "../../parts/matches.js";
import { empty, problem } from "../../parts/notices.js";
import { counted, nameOf, personLink } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { enrolledFace } from "../../site/pictures.js";
import { may } from "../../site/session.js";
import { Capture } from "./capture.js";
import { alertsOf } from "./sighting.js";

export class ReviewPane {
  element = h("section", { class: "review card", tabIndex: -1, "aria-label": "Review" });
  id = null;
  #owner;
  #opening = new AbortController();
  #view = null;

  constructor(owner) {
    this.#owner = owner;
  }

  clear(...content) {
    this.#opening.abort();
    this.id = this.#view = null;
    this.#fill(content);
  }

  async open(id) {
    this.clear();
    this.id = id;
    this.#opening = new AbortController();
    const signal = AbortSignal.any([this.#owner.signal, this.#opening.signal]);
    try {
      const alerts = await alertsOf(id, signal);
      this.#owner.loaded(id, alerts);
      if (!alerts.length) return this.#gone();
      const request = { person_id: alerts[0].person_id, include_pictures: true };
      this.#draw(await call("PeopleService/GetPerson", request, signal), alerts, signal);
    } catch (error) {
      if (!signal.aborted)
        this.#fill(
          this.#back(),
          problem(error, () => this.open(id)),
        );
    }
  }

  /** A sighting's alerts as they now are. Those that are new wait until the guard asks for them. */
  hear(id, alerts) {
    if (id !== this.id || !this.#view) return;
    if (!alerts.length) return this.#gone();
    const { captures, later } = this.#view;
    for (const alert of alerts) {
      if (captures.has(alert.alert_id)) captures.get(alert.alert_id).show(alert);
      else later.set(alert.alert_id, alert);
    }
    this.#update();
  }

  showLater() {
    const view = this.#view;
    if (!view?.later.size) return;
    const added = [...view.later.values()].map((alert) =>
      this.#capture(alert, decisionOf(alert) === OPEN),
    );
    view.later.clear();
    this.#update();
    this.element.focus({ preventScroll: true });
    added[0].element.scrollIntoView({ block: "nearest" });
  }

  confirm = () => this.#decide(CONFIRMED);
  reject = () => this.#decide(REJECTED);
  writeNote = () => this.#view?.note.focus();

  #draw({ person, pictures }, alerts, signal) {
    const leaveNote = (event) =>
      ["Enter", "Escape"].includes(event.key) &&
      !event.isComposing &&
      this.element.focus({ preventScroll: true });
    const view = (this.#view = {
      signal,
      captures: new Map(),
      later: new Map(),
      others: new Set(),
      faces: h("div", { class: "captures" }),
      close: h("div", { class: "close-matches" }),
      coverage: h("div", { class: "coverage", role: "status" }),
      failure: h("div"),
      note: input("note", "", {
        maxLength: MOST_NOTE_CHARACTERS,
        placeholder: "Note (optional)",
        "aria-label": "Note",
        onkeydown: leaveNote,
      }),
      buttons: [
        ["Confirm", "C", this.confirm, "good"],
        ["Reject", "R", this.reject, "danger"],
      ].map(([label, key, act, tone]) =>
        button([label, h("kbd", { "aria-hidden": true }, key)], act, {
          class: tone,
          "aria-keyshortcuts": key,
        }),
      ),
    });
    const anyOpen = alerts.some((alert) => decisionOf(alert) === OPEN);
    for (const alert of alerts) this.#capture(alert, !anyOpen || decisionOf(alert) === OPEN);
    const still = face(async () => pictures[0], "Enrolled still", { urgent: true });
    still.addEventListener(
      "drawn",
      () => {
        view.stillDrawn = true;
        this.#update();
      },
      { signal },
    );
    this.#fill(
      h(
        "header",
        {},
        this.#back(),
        h("h2", {}, "Is this ", personLink(person), "?"),
        h(
          "p",
          { class: "row" },
          person.watchlists.map((each) => badge(each)),
          person.reason && h("small", {}, person.reason),
        ),
      ),
      h(
        "div",
        { class: "evidence", tabIndex: 0, role: "group", "aria-label": "Faces to compare" },
        view.close,
        h(
          "div",
          { class: "compare" },
          h(
            "figure",
            { class: "enrolled" },
            still,
            h(
              "figcaption",
              {},
              h("strong", {}, "Enrolled still"),
              h("small", {}, h("bdi", {}, person.person_id)),
            ),
          ),
          view.faces,
        ),
      ),
      h(
        "footer",
        {},
        view.failure,
        view.coverage,
        may("operator") && h("div", { class: "decide" }, view.note, view.buttons),
      ),
    );
    this.#update();
  }

  #capture(alert, ticked) {
    const view = this.#view;
    const capture = new Capture(alert, {
      ticked,
      signal: view.signal,
      changed: () => this.#update(),
    });
    capture.tick.hidden = !may("operator");
    view.captures.set(alert.alert_id, capture);
    view.faces.append(capture.element);
    for (const match of alert.close_matches.filter((each) => !view.others.has(each.person_id))) {
      if (!view.others.size) view.close.append(h("strong", {}, "Too close to tell apart from"));
      view.others.add(match.person_id);
      view.close.append(
        h(
          "span",
          { class: "row" },
          face(() => enrolledFace(match.person_id), "", { urgent: true, size: "small" }),
          personLink(match),
        ),
      );
    }
    return capture;
  }

  #ticked() {
    return [...this.#view.captures.values()].filter((capture) => capture.tick.checked);
  }

  #covered() {
    return this.#view?.stillDrawn ? this.#ticked().filter((capture) => capture.seen) : [];
  }

  #update() {
    if (!this.#view) return;
    const { buttons, captures, coverage, later } = this.#view;
    const [covered, ticked] = [this.#covered().length, this.#ticked().length];
    for (const each of buttons) each.ariaDisabled = !covered;
    let words = "A likeness is a lead, not proof. Relatives and look-alikes score high too.";
    if (may("operator") && !ticked) words = "Tick the faces to decide on.";
    else if (may("operator") && covered && captures.size > 1) {
      words = `Your decision covers ${covered} of ${counted(captures.size, "alert")}. ${covered < ticked ? "The others have not been on screen." : "Untick a face to decide it apart."}`;
    }
    const more =
      later.size > 0 &&
      button(
        [`Show ${counted(later.size, "newer alert")}`, h("kbd", { "aria-hidden": true }, "S")],
        () => this.showLater(),
        { class: "primary" },
      );
    fill(coverage, more || h("small", {}, words));
  }

  async #decide(decision) {
    const [view, covered] = [this.#view, this.#covered()];
    if (!covered.length || view.busy) return;
    view.busy = true;
    fill(view.failure);
    try {
      const alerts = covered.map((capture) => capture.alert);
      const decided = await this.#owner.decisions.make(
        alerts,
        decision,
        view.note.value,
        nameOf(alerts[0]),
      );
      if (view !== this.#view) return;
      view.note.value = "";
      this.hear(this.id, decided);
      const waiting = [...view.captures.values()].filter(
        (capture) => decisionOf(capture.alert) === OPEN,
      );
      if (!waiting.length && !view.later.size) return this.#owner.finished();
      for (const capture of covered) capture.tick.checked = false;
      this.#update();
    } catch (error) {
      fill(view.failure, problem(error, null, "Not saved."));
    } finally {
      view.busy = false;
    }
  }

  #back() {
    return button("‹ All sightings", this.#owner.close, { class: "quiet narrow-only back" });
  }

  #gone() {
    this.clear(
      this.#back(),
      empty("This sighting is gone", "It has expired, or the person has been erased."),
    );
  }

  #fill(...content) {
    const focused = this.element.contains(document.activeElement);
    fill(this.element, content);
    if (focused) this.element.focus({ preventScroll: true });
  }
}

// The sighting under review. A decision covers only alerts that are ticked and have been seen.

import { badge, button, fill, h } from "../../parts/dom.js";
import { CONFIRMED, decisionOf, OPEN, REJECTED } from "../../parts/matches.js";
import { empty, problem } from "../../parts/notices.js";
import { stateBadge } from "../../parts/states.js";
import { personLink } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { decisionBar } from "./bar.js";
import { Evidence } from "./evidence.js";
import { alertsOf } from "./sighting.js";

const isOpen = (alert) => decisionOf(alert) === OPEN;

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
    const retry = () => this.open(id);
    try {
      const alerts = await alertsOf(id, signal);
      this.#owner.loaded(id, alerts);
      if (!alerts.length) return this.#gone();
      const request = { person_id: alerts[0].person_id, include_pictures: true };
      this.#draw(await call("PeopleService/GetPerson", request, signal), alerts, signal, retry);
    } catch (error) {
      if (!signal.aborted) this.#fill(this.#back(), problem(error, retry));
    }
  }

  /** Take a sighting's current alerts. New ones are not shown until the guard asks for them. */
  receive(id, alerts) {
    if (id !== this.id || !this.#view) return;
    if (!alerts.length) return this.#gone();
    const { evidence, later } = this.#view;
    for (const alert of alerts) {
      const capture = evidence.captures.get(alert.alert_id);
      if (capture) capture.show(alert);
      else later.set(alert.alert_id, alert);
    }
    this.#update();
  }

  showLater = () => {
    if (!this.#view?.later.size) return;
    const { evidence, later } = this.#view;
    const [first] = [...later.values()].map((alert) => evidence.add(alert, isOpen(alert)));
    later.clear();
    this.#update();
    this.focus();
    first.element.scrollIntoView({ block: "nearest" });
  };

  confirm = () => this.#decide(CONFIRMED);
  reject = () => this.#decide(REJECTED);
  writeNote = () => this.#view?.bar.note.focus();
  focus = () => this.element.focus({ preventScroll: true });

  #draw(enrolled, alerts, signal, retry) {
    const { person } = enrolled;
    const { confirm, reject, showLater } = this;
    const bar = decisionBar({ confirm, reject, showLater, leaveNote: this.focus });
    const evidence = new Evidence(enrolled, {
      signal,
      changed: () => this.#update(),
      failed: (error) => fill(bar.failure, problem(error, retry, "A face did not load.")),
    });
    this.#view = { evidence, bar, later: new Map() };
    const anyOpen = alerts.some(isOpen);
    for (const alert of alerts) evidence.add(alert, !anyOpen || isOpen(alert));
    const question = h("h2", {}, "Is this ", personLink(person), "?");
    const lists = [stateBadge(person), person.watchlists.map((each) => badge(each))];
    const why = h("p", { class: "row" }, lists, person.reason && h("small", {}, person.reason));
    this.#fill(h("header", {}, this.#back(), question, why), evidence.element, bar.element);
    this.#update();
  }

  #update() {
    if (!this.#view) return;
    const { bar, evidence, later } = this.#view;
    bar.show({
      shown: evidence.captures.size,
      ticked: evidence.ticked().length,
      covered: evidence.covered().length,
      later: later.size,
    });
  }

  async #decide(decision) {
    const view = this.#view;
    const covered = view?.evidence.covered() ?? [];
    if (!covered.length || view.busy) return;
    const { bar, evidence, later } = view;
    view.busy = true;
    fill(bar.failure);
    try {
      const alerts = covered.map((capture) => capture.alert);
      const decided = await this.#owner.decisions.make(alerts, decision, bar.note.value);
      if (view !== this.#view) return;
      bar.note.value = "";
      for (const capture of covered) capture.tick.checked = false;
      this.receive(this.id, decided);
      const waits = [...evidence.captures.values()].some((capture) => isOpen(capture.alert));
      if (!waits && !later.size) this.#owner.finished();
    } catch (error) {
      fill(bar.failure, problem(error, null, "Not saved."));
    } finally {
      view.busy = false;
    }
  }

  #back() {
    return button("‹ All sightings", this.#owner.close, { class: "quiet narrow-only back" });
  }

  #gone() {
    const why = empty("This sighting is gone", "It has expired, or the person has been erased.");
    this.clear(this.#back(), why);
  }

  #fill(...content) {
    const focused = this.element.contains(document.activeElement);
    fill(this.element, content);
    if (focused) this.focus();
  }
}

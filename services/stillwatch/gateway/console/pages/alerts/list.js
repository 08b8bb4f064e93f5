// One page of alerts, as a row for each sighting. A review never moves a row, and no row is
// added, removed or moved while the pointer is over the list.

import { badge, fill, h } from "../../parts/dom.js";
import { decisionOf, OPEN } from "../../parts/matches.js";
import { counted } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { enqueue } from "../../site/pictures.js";
import { alertsOf, sightingRow } from "./sighting.js";

const PAGE_SIZE = 50;
const MAX_PAGE_SIZE = 1000;

export class SightingList {
  element = h("div", {
    onpointerover: (event) => (this.#byTouch = event.pointerType === "touch"),
    onpointerleave: () => this.#settle(),
  });
  summary = h("div", { class: "summary line", role: "status" });
  #list = h("ul", { class: "sightings" });
  #sightings = new Map(); // By id: `{ alerts, row }`, with the alerts by their own ids.
  #waiting = new Set(); // Ids of sightings with a new alert, on their way to the top.
  #view;
  #selected;
  #byTouch = false; // A finger leaves ":hover" behind.
  #revision = 0;
  #owner;

  constructor(owner) {
    this.#owner = owner;
  }

  /** Resolves to the next page's token. */
  async load(filter, page_token, signal, nothing) {
    this.#view = null;
    fill(this.summary);
    const page = await call(
      "AlertService/ListAlerts",
      { filter, page_token, page_size: PAGE_SIZE },
      signal,
    );
    const oldest = page.next_page_token ? Date.parse(page.alerts.at(-1).create_time) : 0;
    this.#view = { filter, page_token, oldest, nothing };
    this.#sightings.clear();
    this.#waiting.clear();
    fill(this.#list);
    this.#add(page.alerts);
    this.#settle();
    return page.next_page_token;
  }

  /** Bring the rows up to date. False if too much has happened, and the page has to be loaded. */
  async refresh(signal, everything) {
    const [view, revision] = [this.#view, this.#revision];
    if (!view) return false;
    const { filter, page_token, oldest } = view;
    const matches = (alert) =>
      Date.parse(alert.create_time) >= oldest &&
      (!filter.decision || decisionOf(alert) === filter.decision);
    const known = [...this.#sightings.values()].flatMap(({ alerts }) => [...alerts.values()]);
    const page_size = Math.min(known.filter(matches).length + PAGE_SIZE, MAX_PAGE_SIZE);
    const page = await call("AlertService/ListAlerts", { filter, page_token, page_size }, signal);
    if (view !== this.#view) return true;
    if (page.next_page_token && Date.parse(page.alerts.at(-1).create_time) > oldest) return false;

    // The answer may be older than a decision that was taken while it was on its way.
    const current = (alert) =>
      !(this.#sightings.get(alert.sighting_id)?.alerts.get(alert.alert_id)?.revision > revision);
    const added = this.#add(page.alerts.filter((alert) => matches(alert) && current(alert)));
    if (this.#handIsAway()) this.#settle();
    else this.#announce();
    if (added) this.#owner.arrived();
    // An alert that is missing from the answer was erased, or reviewed while the feed was down.
    const listed = new Set(page.alerts.map((alert) => alert.alert_id));
    const left = known.filter(
      (alert) => !listed.has(alert.alert_id) && (everything || (matches(alert) && alert.listed)),
    );
    const recheck = (id) => enqueue(async () => this.replace(id, await alertsOf(id, signal)));
    await Promise.all([...new Set(left.map((alert) => alert.sighting_id))].map(recheck));
    return true;
  }

  /** Update the rows with newly reviewed alerts. Returns false if one belongs to no row. */
  take(alerts) {
    this.#revision++;
    const own = alerts.filter((alert) => this.#sightings.has(alert.sighting_id));
    this.#add(
      own.map((alert) => ({ ...alert, revision: this.#revision })),
      false,
    );
    this.#announce();
    return own.length === alerts.length;
  }

  /** Replace all of a sighting's alerts. The list is empty if the sighting has been erased. */
  replace(id, alerts) {
    const sighting = this.#sightings.get(id);
    if (!sighting) return;
    const before = sighting.alerts;
    sighting.alerts = new Map(
      alerts.map((alert) => [
        alert.alert_id,
        { ...alert, listed: before.get(alert.alert_id)?.listed },
      ]),
    );
    this.#redraw(id);
    if (this.#handIsAway()) this.#settle();
  }

  select(id) {
    this.#selected = id;
    for (const [each, { row }] of this.#sightings)
      row.firstChild.ariaCurrent = each === id ? "true" : null;
  }

  focus(id) {
    this.#sightings.get(id)?.row.firstChild.focus();
  }

  reveal(id) {
    if (this.#handIsAway()) this.#sightings.get(id).row.scrollIntoView({ block: "nearest" });
  }

  beside(id, by) {
    this.#settle();
    const order = this.#order();
    return order[order.includes(id) ? order.indexOf(id) + by : 0];
  }

  /** The first sighting after this one that waits for a review, going round at the end. */
  nextOpen(id) {
    const order = this.#order();
    const at = order.indexOf(id);
    return [...order.slice(at + 1), ...this.#waiting, ...order.slice(0, Math.max(at, 0))].find(
      (each) => each !== id && this.#isOpen(each),
    );
  }

  #isOpen(id) {
    return [...this.#sightings.get(id).alerts.values()].some((alert) => decisionOf(alert) === OPEN);
  }

  #order() {
    return [...this.#list.children].map((row) => row.dataset.sighting);
  }

  #handIsAway() {
    return !this.#list.children.length || this.#byTouch || !this.element.matches(":hover");
  }

  /** `alerts` are newest first; `listed` says that they passed the filter. True if any is new. */
  #add(alerts, listed = true) {
    const touched = new Set();
    let added = false;
    for (const alert of alerts.toReversed()) {
      const id = alert.sighting_id;
      if (!this.#sightings.has(id)) {
        this.#sightings.set(id, {
          alerts: new Map(),
          row: sightingRow(alert, () => this.#owner.choose(id)),
        });
      }
      const own = this.#sightings.get(id).alerts;
      const before = own.get(alert.alert_id);
      own.set(alert.alert_id, { ...alert, listed: listed || before?.listed });
      if (!before && listed) {
        this.#waiting.delete(id);
        this.#waiting.add(id);
        added = true;
      }
      if (!before || JSON.stringify(before.review) !== JSON.stringify(alert.review))
        touched.add(id);
    }
    for (const id of touched) this.#redraw(id);
    return added;
  }

  #redraw(id) {
    const { alerts, row } = this.#sightings.get(id);
    row.show([...alerts.values()]);
    this.#owner.changed(id, [...alerts.values()]);
  }

  #announce() {
    const open = [...this.#sightings.keys()].filter((id) => this.#isOpen(id)).length;
    const words = `${counted(this.#sightings.size, "sighting")}${this.#view?.oldest || this.#view?.page_token ? " on this page" : ""}, ${open || "none"} to review`;
    fill(
      this.summary,
      this.#sightings.size > 0 && h("small", {}, words),
      this.#waiting.size > 0 && badge(`${this.#waiting.size} new`, "warning"),
    );
  }

  #settle() {
    const focused = document.activeElement;
    for (const id of this.#waiting) this.#list.prepend(this.#sightings.get(id).row);
    this.#waiting.clear();
    if (this.#list.contains(focused)) focused.focus({ preventScroll: true });
    for (const [id, { alerts, row }] of this.#sightings) {
      if (alerts.size) continue;
      row.remove();
      this.#sightings.delete(id);
    }
    const content = this.#sightings.size ? this.#list : this.#view?.nothing;
    if (this.element.firstChild !== content) fill(this.element, content);
    this.select(this.#selected);
    this.#announce();
  }
}

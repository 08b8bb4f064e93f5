// Alerts: the sightings in a list, and the one under review beside it.
//
// A decision goes to the review pane, which changes only when the guard acts. So a new alert can
// never receive a key press or a click that was meant for another.

import { button, h } from "../../parts/dom.js";
import { download } from "../../parts/download.js";
import { paged } from "../../parts/loading.js";
import { attempt, empty, heading } from "../../parts/notices.js";
import { showingNewAlerts } from "../../parts/unseen.js";
import { stream } from "../../site/api.js";
import { may } from "../../site/session.js";
import { Decisions } from "./decisions.js";
import { alertFilters } from "./filters.js";
import { follow } from "./following.js";
import { keyHelp, listenForKeys } from "./keys.js";
import { SightingList } from "./list.js";
import { ReviewPane } from "./review.js";

export function alertsPage(query, signal) {
  const failure = h("div");
  let getsNewAlerts = false;
  const filters = alertFilters(query, signal, () => {
    close();
    pages.restart();
  });
  const decisions = new Decisions({
    failure,
    changed: (alerts) => list.take(alerts),
    undone: (id) => open(id),
  });
  const pane = new ReviewPane({
    decisions,
    signal,
    loaded: (id, alerts) => list.replace(id, alerts),
    finished: advance,
    close: back,
  });
  const list = new SightingList({
    choose: (id) => open(id, true),
    changed: (id, alerts) => pane.receive(id, alerts),
    arrived: offer,
  });
  const pages = paged(
    signal,
    async (token, own) => {
      const next = await list.load(filters.read(), token, own, filters.nothingFound());
      getsNewAlerts = !token && filters.passesNewAlerts();
      showPane(Boolean(pane.id));
      offer();
      return [list.element, next];
    },
    ["Newer", "Older"],
  );
  const desk = h(
    "div",
    { class: "desk" },
    h("section", { class: "queue", "aria-label": "Sightings" }, list.summary, pages),
    pane.element,
  );
  const wide = () => matchMedia("(min-width: 56rem)").matches;

  // On a phone the pane covers the list.
  function showPane(shown) {
    desk.classList.toggle("reviewing", shown);
    showingNewAlerts(getsNewAlerts && (wide() || !shown));
  }
  function open(id, focus = false) {
    list.select(id);
    pane.open(id);
    showPane(true);
    if (focus || !wide()) pane.focus();
  }
  function close() {
    list.select(null);
    pane.clear(
      empty("No sighting is open", "Choose one from the list. A new one opens here by itself."),
    );
    showPane(false);
  }
  function back() {
    const id = pane.id;
    close();
    list.focus(id);
  }
  function advance() {
    const next = list.nextOpen(pane.id);
    if (!next) {
      back();
      return offer();
    }
    open(next);
    list.reveal(next);
  }
  function offer() {
    const first = list.nextOpen(null);
    if (!pane.id && first && wide()) open(first);
  }
  function step(by) {
    const id = list.beside(pane.id, by);
    if (!id) return;
    open(id);
    list.focus(id);
  }

  follow({ list, pane, filters, reload: pages.reload, failure, signal });
  listenForKeys(signal, {
    j: () => step(1),
    k: () => step(-1),
    s: pane.showLater,
    ...(may("operator") && {
      c: pane.confirm,
      r: pane.reject,
      n: pane.writeNote,
      u: decisions.undo,
    }),
  });
  const exportCsv = attempt(failure, async () => {
    const pieces = [];
    const request = { filter: filters.read() };
    for await (const { csv } of stream("AlertService/ExportAlerts", request, signal)) {
      pieces.push(csv);
    }
    download("alerts.csv", "text/csv", pieces);
  });
  close();
  if (query.open) queueMicrotask(() => open(query.open));
  return [
    heading(
      "Alerts",
      decisions.element,
      filters.toggle,
      keyHelp(),
      may("operator") && button("Export CSV", exportCsv),
    ),
    filters.element,
    desk,
    h("div", { class: "floating" }, failure),
  ];
}

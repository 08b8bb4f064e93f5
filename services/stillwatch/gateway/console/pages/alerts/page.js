// Alerts: the sightings in a list, and the one under review beside it.
//
// A decision goes to the review pane, which changes only by the guard's own act. What arrives
// can therefore never take a key or a click that was meant for something else.

import { button, fill, h } from "../../parts/dom.js";
import { download } from "../../parts/download.js";
import { paged, repeat, UNHURRIED_SECONDS } from "../../parts/loading.js";
import { decisionOf } from "../../parts/matches.js";
import { attempt, empty, heading, problem } from "../../parts/notices.js";
import { showingNewAlerts } from "../../parts/unseen.js";
import { call, stream } from "../../site/api.js";
import { may } from "../../site/session.js";
import { watch } from "../../site/watch.js";
import { Decisions } from "./decisions.js";
import { alertFilters } from "./filters.js";
import { keyHelp, listenForKeys } from "./keys.js";
import { SightingList } from "./list.js";
import { ReviewPane } from "./review.js";

const CHECK_SECONDS = 10;
const DAY_MILLISECONDS = 24 * 3600 * 1000;

export function alertsPage(query, signal) {
  const failure = h("div");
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
    changed: (id, alerts) => pane.hear(id, alerts),
    arrived: offer,
  });
  const pages = paged(
    signal,
    async (token, own) => {
      const next = await list.load(filters.read(), token, own, filters.nothingFound());
      showingNewAlerts(!token && filters.passesNewAlerts());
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

  function open(id, focus = false) {
    list.select(id);
    pane.open(id);
    desk.classList.add("reviewing");
    if (focus || !wide()) pane.element.focus({ preventScroll: true });
  }
  function close() {
    list.select(null);
    pane.clear(
      empty("No sighting is open", "Choose one from the list. A new one opens here by itself."),
    );
    desk.classList.remove("reviewing");
  }
  function back() {
    const id = pane.id;
    close();
    list.focus(id);
  }
  function advance() {
    const next = list.nextOpen(pane.id);
    if (!next) return back();
    open(next);
    list.reveal(next);
  }
  // On a phone the pane covers the list, so it waits to be asked for.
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

  async function refresh(everything = false) {
    if (!list.element.isConnected) return pages.reload();
    try {
      if (!(await list.refresh(signal, everything))) await pages.reload();
      fill(failure);
    } catch (error) {
      expected = Infinity; // The next check tries again.
      fill(failure, watch.state !== "lost" && problem(error));
    }
  }
  // The feed does not tell of erasures. A count that falls does, and adds nothing to the audit log.
  const since = new Date(Date.now() - DAY_MILLISECONDS).toISOString();
  let expected = 0;
  async function check() {
    const counts = await call("ReviewService/GetReviewCounts", { since }, signal).catch(() => null);
    if (!counts) return;
    const fallen = counts.alerts < expected;
    expected = counts.alerts;
    if (fallen) await refresh(true);
  }
  const refreshSoon = coalesced(refresh);
  watch.addEventListener("alert", () => expected++, { signal });
  watch.addEventListener("alert", refreshSoon, { signal });
  watch.addEventListener(
    "review",
    ({ detail }) => {
      const wanted = filters.read().decision;
      if (list.take([detail])) return;
      pane.hear(detail.sighting_id, [detail]);
      if (wanted === decisionOf(detail)) refreshSoon();
    },
    { signal },
  );
  watch.addEventListener("state", () => watch.state === "live" && refreshSoon(), { signal });
  repeat(CHECK_SECONDS, signal, check);
  setTimeout(check, 1000 * UNHURRIED_SECONDS);

  listenForKeys(signal, {
    j: () => step(1),
    k: () => step(-1),
    s: () => pane.showLater(),
    ...(may("operator") && {
      c: () => pane.confirm(),
      r: () => pane.reject(),
      n: () => pane.writeNote(),
      u: () => decisions.undo(),
    }),
  });
  const exportCsv = attempt(failure, async () => {
    const pieces = [];
    for await (const { csv } of stream(
      "AlertService/ExportAlerts",
      { filter: filters.read() },
      signal,
    ))
      pieces.push(csv);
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

/** Calls made while `work` runs become one more run, so a burst of alerts costs few requests. */
function coalesced(work) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await work();
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
    running = false;
  };
}

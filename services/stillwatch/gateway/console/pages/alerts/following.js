// Keeping the list and the pane current: with new alerts, others' reviews, and erasures.

import { fill } from "../../parts/dom.js";
import { repeat, BACKGROUND_DELAY_SECONDS } from "../../parts/loading.js";
import { decisionOf } from "../../parts/matches.js";
import { problem } from "../../parts/notices.js";
import { call } from "../../site/api.js";
import { watch } from "../../site/watch.js";

const CHECK_SECONDS = 10;
const PAUSE_MILLISECONDS = 250;
const DAY_MILLISECONDS = 24 * 3600 * 1000;

export function follow({ list, pane, filters, reload, failure, signal }) {
  const since = new Date(Date.now() - DAY_MILLISECONDS).toISOString();
  let expected = 0;

  // Only the server applies the filters, so on any event we fetch the list again.
  async function refresh(everything = false) {
    if (!list.element.isConnected) return reload();
    try {
      if (!(await list.refresh(signal, everything))) await reload();
      fill(failure);
    } catch (error) {
      expected = Infinity; // The next check tries again.
      fill(failure, watch.state !== "lost" && problem(error));
    }
  }
  // The feed has no erasure events, so watch for a falling count. Counting is not audited.
  async function check() {
    const counts = await call("ReviewService/GetReviewCounts", { since }, signal).catch(() => null);
    if (!counts) return;
    const fallen = counts.alerts < expected;
    expected = counts.alerts;
    if (fallen) await refresh(true);
  }
  const refreshSoon = coalesced(refresh);
  const on = (type, act) => watch.addEventListener(type, ({ detail }) => act(detail), { signal });
  on("alert", (alert) => {
    expected++;
    pane.receive(alert.sighting_id, [alert]);
    refreshSoon();
  });
  on("review", (alert) => {
    pane.receive(alert.sighting_id, [alert]);
    if (!list.take([alert]) && filters.read().decision === decisionOf(alert)) refreshSoon();
  });
  on("state", () => watch.state === "live" && refreshSoon());
  repeat(CHECK_SECONDS, signal, check);
  setTimeout(check, 1000 * BACKGROUND_DELAY_SECONDS);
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
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
    }
    running = false;
  };
}

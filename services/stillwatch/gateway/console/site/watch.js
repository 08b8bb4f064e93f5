// The live feed of alerts. `watch` fires "alert" and "review", with the alert as their
// `detail`, and "state" when `watch.state` changes.
//
// A browser opens six connections to a host, so six tabs with a feed each could load nothing else.
// Of the tabs that share a key, the one that holds a lock reads the feed and tells the others.

import { stream } from "./api.js";
import { session } from "./session.js";

const TIMEOUT_SECONDS = 35; // A quiet site still sends an empty line every 15 s.
const MAX_BACKOFF_SECONDS = 5;

export const watch = Object.assign(new EventTarget(), { state: "connecting" });
let cursor = "";

export function startWatching() {
  const name = `alerts ${session.caller.key_id}`;
  const tabs = new BroadcastChannel(name);
  tabs.onmessage = ({ data }) => data.state && dispatch(data);
  tabs.postMessage({});

  function lead() {
    tabs.onmessage = () => tabs.postMessage({ state: watch.state, cursor });
    return follow((update) => {
      dispatch(update);
      tabs.postMessage(update);
    });
  }
  // Browsers offer locks only over TLS or on loopback.
  if (navigator.locks) navigator.locks.request(name, lead);
  else lead();
}

function dispatch(update) {
  cursor = update.cursor;
  if (update.state !== watch.state) {
    watch.state = update.state;
    watch.dispatchEvent(new Event("state"));
  }
  if (update.event) watch.dispatchEvent(new CustomEvent(update.event, { detail: update.alert }));
}

async function follow(publish) {
  for (let failures = 0; ; failures++) {
    const timeout = new AbortController();
    let timer;
    function resetTimeout() {
      clearTimeout(timer);
      timer = setTimeout(() => timeout.abort(), 1000 * TIMEOUT_SECONDS);
    }
    resetTimeout();
    try {
      for await (const response of stream(
        "AlertService/WatchAlerts",
        { cursor, with_reviews: true },
        timeout.signal,
        resetTimeout,
      )) {
        failures = 0;
        const event = response.alert && (response.reviewed ? "review" : "alert");
        publish({ state: "live", cursor: response.cursor, event, alert: response.alert });
      }
    } catch (error) {
      // The site was restored from a backup that is older than the cursor.
      if (error.code === "INVALID_ARGUMENT") cursor = "";
    }
    clearTimeout(timer);
    publish({ state: "lost", cursor });
    const seconds = Math.min(0.5 * 2 ** failures, MAX_BACKOFF_SECONDS);
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  }
}

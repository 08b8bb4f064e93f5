// The live feed of alerts. `watch` fires "alert" and "review", with the alert as their
// `detail`, and "state" when `watch.state` changes.
//
// A browser opens six connections to a host, so six tabs with a feed each could load nothing else.
// Of the tabs that share a key, the one that holds a lock reads the feed and tells the others.

import { stream } from "./api.js";
import { session } from "./session.js";

const SILENT_SECONDS = 35; // A quiet site still sends an empty line every 15 s.
const LONGEST_PAUSE_SECONDS = 5;

export const watch = Object.assign(new EventTarget(), { state: "connecting" });
let cursor = "";

export function startWatching() {
  const name = `alerts ${session.caller.key_id}`;
  const tabs = new BroadcastChannel(name);
  tabs.onmessage = ({ data }) => data.state && hear(data);
  tabs.postMessage({});

  function lead() {
    tabs.onmessage = () => tabs.postMessage({ state: watch.state, cursor });
    return follow((news) => {
      hear(news);
      tabs.postMessage(news);
    });
  }
  // Browsers offer locks only over TLS or on loopback.
  if (navigator.locks) navigator.locks.request(name, lead);
  else lead();
}

function hear(news) {
  cursor = news.cursor;
  if (news.state !== watch.state) {
    watch.state = news.state;
    watch.dispatchEvent(new Event("state"));
  }
  if (news.event) watch.dispatchEvent(new CustomEvent(news.event, { detail: news.alert }));
}

async function follow(tell) {
  for (let failures = 0; ; failures++) {
    const silence = new AbortController();
    let timer;
    function heard() {
      clearTimeout(timer);
      timer = setTimeout(() => silence.abort(), 1000 * SILENT_SECONDS);
    }
    heard();
    try {
      for await (const response of stream(
        "AlertService/WatchAlerts",
        { cursor, with_reviews: true },
        silence.signal,
        heard,
      )) {
        failures = 0;
        const event = response.alert && (response.reviewed ? "review" : "alert");
        tell({ state: "live", cursor: response.cursor, event, alert: response.alert });
      }
    } catch (error) {
      // The site was restored from a backup that is older than the cursor.
      if (error.code === "INVALID_ARGUMENT") cursor = "";
    }
    clearTimeout(timer);
    tell({ state: "lost", cursor });
    const seconds = Math.min(0.5 * 2 ** failures, LONGEST_PAUSE_SECONDS);
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  }
}

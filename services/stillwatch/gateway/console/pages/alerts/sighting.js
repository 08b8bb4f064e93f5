// A sighting: one person's alerts within the review window. Fetching one, and its row in a list.

import { badge, button, fill, h } from "../../parts/dom.js";
import { thumbnail } from "../../parts/face.js";
import {
  decisionBadge,
  decisionOf,
  OPEN,
  placeOf,
  strength,
  strongest,
  timeOf,
} from "../../parts/matches.js";
import { briefTime, counted, nameOf } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { capturedFace, enrolledFace } from "../../site/pictures.js";

/** A sighting's alerts, oldest first. */
export async function alertsOf(sighting_id, signal) {
  const { alerts } = await call(
    "AlertService/ListAlerts",
    { filter: { sighting_id }, page_size: 1000 },
    signal,
  );
  return alerts.reverse();
}

/** A list item, whose `show` takes the sighting's alerts as they change. */
export function sightingRow(first, choose) {
  const words = h("span", { class: "words" });
  const faces = h(
    "span",
    { class: "pair" },
    thumbnail(() => enrolledFace(first.person_id)),
    thumbnail(() => capturedFace(first.alert_id)),
  );
  const row = h(
    "li",
    { "data-sighting": first.sighting_id },
    button([faces, words], choose, { class: "sighting" }),
  );
  row.show = (alerts) => {
    if (!alerts.length) {
      fill(faces);
      return fill(words, h("small", {}, "Erased"));
    }
    const newest = alerts.reduce((one, other) =>
      Date.parse(timeOf(other)) > Date.parse(timeOf(one)) ? other : one,
    );
    const decisions = new Set(alerts.map(decisionOf));
    const state = decisions.has(OPEN)
      ? decisionBadge(OPEN)
      : decisions.size > 1
        ? badge("Mixed")
        : decisionBadge(decisionOf(newest));
    const close = alerts.some((alert) => alert.close_matches.length);
    return fill(
      words,
      h("span", { class: "line" }, h("strong", {}, nameOf(newest)), state),
      h(
        "small",
        { class: "line" },
        h("span", {}, [...new Set(alerts.map(placeOf))].join(", ")),
        alerts.length > 1 && h("span", {}, counted(alerts.length, "alert")),
      ),
      h(
        "small",
        { class: "line" },
        briefTime(timeOf(newest)),
        close ? h("span", { class: "caution" }, "Close matches") : strength(strongest(alerts)),
      ),
    );
  };
  return row;
}

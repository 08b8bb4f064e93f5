// The false-alarm rate that was set, beside those that reviews show and cameras measure.
//
// The set rate is a share of the strangers who pass. So the rejected alerts are divided by the
// strangers too, not by all alerts, and both are counted on live cameras over the same hours.

import { facts, h, section, table } from "../../parts/dom.js";
import { notice } from "../../parts/notices.js";
import { counted, number, percent } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { session } from "../../site/session.js";

const HOUR_MILLISECONDS = 3600 * 1000;
const DEVIATIONS = 3; // Beyond this many, chance is a poor excuse for an excess.

/** The registry counts passers-by in whole hours, the oldest of which began over a day ago. */
export function countsOfLastDay(signal) {
  const since = new Date((Math.floor(Date.now() / HOUR_MILLISECONDS) - 24) * HOUR_MILLISECONDS);
  return call("ReviewService/GetReviewCounts", { since, live_only: true }, signal);
}

export function falseAlarms(rates, { alerts, confirmed, rejected }) {
  const strangers = rates.unmatched_tracks_last_day + rejected;
  const waiting = alerts - confirmed - rejected;
  const allowed = Math.max(rates.live, ...Object.values(rates.cameras)) * strangers;
  const figure = (title, value, words) =>
    h(
      "div",
      { class: "figure" },
      h("span", {}, title),
      h("strong", {}, value),
      h("small", {}, words),
    );
  return section(
    "False alarms",
    h(
      "div",
      { class: "columns" },
      figure("Set: at most", percent(rates.live), "of the strangers who pass a live camera"),
      rates.unmatched_tracks_last_day
        ? figure(
            "Rejected in the last day",
            percent(rejected / strangers),
            `${counted(rejected, "rejected alert")} among ${counted(strangers, "stranger")} who passed`,
          )
        : figure("Rejected in the last day", "–", "No unmatched face has passed a live camera"),
    ),
    rejected > allowed + DEVIATIONS * Math.sqrt(allowed) + 1 &&
      strangers > rejected &&
      notice(
        "warning",
        `That is more than chance explains: the set rate allows about ${number(allowed)}. Calibrate on this site's cameras, or lower the rate.`,
      ),
    facts([
      [
        "Live alerts",
        `${number(alerts)} in the last day: ${number(confirmed)} confirmed, ${number(rejected)} rejected, ${number(waiting)} to review`,
      ],
      [
        "At worst",
        waiting > 0 &&
          strangers > rejected &&
          `${percent((rejected + waiting) / (strangers + waiting))} of strangers, if every alert to review is wrong`,
      ],
      [
        "Daily budget",
        `${counted(rates.daily_false_alerts, "false alert")}, which tightens the live rate on a busy day`,
      ],
      [
        "Photos and videos",
        [
          `At most ${percent(rates.site)}`,
          rates.expected_miss_rate !== undefined &&
            `, at which ${percent(rates.expected_miss_rate)} of listed people are missed in a clear photo`,
        ],
      ],
    ]),
    session.caller.watchlists.length > 0 &&
      h(
        "small",
        {},
        "The alerts are those of your watchlists; the strangers are the whole site's.",
      ),
    rates.extrapolated &&
      h(
        "small",
        {},
        "The lowest rate in force is below what has been measured, so its threshold is an estimate.",
      ),
  );
}

/** The section of measured rates, which is left out on a site with no cameras. */
export function cameraRates({ measured }) {
  const rows = Object.keys(measured)
    .sort()
    .map((camera) => cameraCells(camera, measured[camera]));
  return (
    rows.length > 0 &&
    section(
      "Rates by camera",
      table(["Camera", "Set", "Measured", "Misses to expect"], rows),
      h(
        "small",
        {},
        "Set and measured are shares of the strangers who pass. Misses are the share of listed people in a clear photo; video is harder.",
      ),
    )
  );
}

function cameraCells(camera, rates) {
  const { set, tracks, measured, measured_is_bound, uncorrected, expected_miss_rate } = rates;
  return [
    h("bdi", {}, camera),
    percent(set),
    [
      measured === undefined
        ? "Not yet"
        : `${measured_is_bound ? "Under " : ""}${percent(measured)}`,
      h("small", { class: "below" }, `on ${counted(tracks, "passer-by", "passers-by")}`),
      uncorrected !== undefined &&
        h(
          "small",
          { class: "below caution" },
          `Threshold raised: the built-in one would flag ${percent(uncorrected)}.`,
        ),
    ],
    expected_miss_rate === undefined ? "–" : percent(expected_miss_rate),
  ];
}

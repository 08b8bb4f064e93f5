// What the console says about a match or an alert, worded so as not to overstate it.

import { badge, h } from "./dom.js";
import { minutes, number } from "./words.js";

const WEAK_RATE = 1e-3;
const STRONG_RATE = 1e-4; // No smaller figure is shown: the thresholds are extrapolated down there.

export const OPEN = "DECISION_UNSPECIFIED";
export const CONFIRMED = "DECISION_CONFIRMED";
export const REJECTED = "DECISION_REJECTED";
const DECISIONS = {
  [OPEN]: ["To review", "warning"],
  [CONFIRMED]: ["Confirmed", "good"],
  [REJECTED]: ["Rejected", ""],
};

export const decisionOf = (alert) => alert.review?.decision ?? OPEN;
export const decisionWords = (decision) => DECISIONS[decision][0];
export const decisionBadge = (decision) => badge(...DECISIONS[decision]);

export function strength({ stranger_rate }) {
  const level = stranger_rate > WEAK_RATE ? 1 : stranger_rate > STRONG_RATE ? 2 : 3;
  const bars = [1, 2, 3].map((bar) => h("i", { class: bar <= level ? "lit" : "" }));
  return h(
    "span",
    { class: "strength" },
    h("span", { class: "bars", "aria-hidden": true }, bars),
    `${["Weak", "Moderate", "Strong"][level - 1]} likeness`,
  );
}

/** Rounded down to one figure, which errs toward the weaker claim. */
export function odds({ stranger_rate }) {
  const strangers = 1 / Math.max(stranger_rate, STRONG_RATE);
  const unit = 10 ** Math.floor(Math.log10(strangers));
  const about = stranger_rate < STRONG_RATE ? "Under" : "About";
  return `${about} 1 stranger in ${number(Math.floor(strangers / unit) * unit)} is expected to score this high.`;
}

export const timeOf = (alert) => alert.seen_time ?? alert.create_time;

/** A recording's alert is never passed off as something that a camera sees now. */
export function placeOf(alert) {
  if (alert.seen_time) return alert.camera;
  return `${[alert.camera, alert.source].filter(Boolean).join(", ") || "Recording"} at ${minutes(alert.seconds)}`;
}

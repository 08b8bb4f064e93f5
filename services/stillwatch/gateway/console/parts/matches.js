// What the console says about a match or an alert, worded so as not to overstate it.

import { badge, h } from "./dom.js";
import { enumWords, minutes, number } from "./words.js";

const LIKENESSES = ["LIKENESS_WEAK", "LIKENESS_MODERATE", "LIKENESS_STRONG"];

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

/** A match's likeness as a level from 1 to 3. */
const levelOf = ({ likeness }) => Math.max(LIKENESSES.indexOf(likeness) + 1, 1);

export const strongest = (matches) =>
  matches.reduce((one, other) => (levelOf(other) > levelOf(one) ? other : one));

export function strength(match) {
  const level = levelOf(match);
  const bars = [1, 2, 3].map((bar) => h("i", { class: bar <= level ? "lit" : "" }));
  return h(
    "span",
    { class: "strength" },
    h("span", { class: "bars", "aria-hidden": true }, bars),
    `${enumWords(LIKENESSES[level - 1], "LIKENESS")} likeness`,
  );
}

/** The stranger rate as "1 in N". N is rounded down, so that the match is never overstated. */
export function odds({ stranger_rate, stranger_rate_is_bound }) {
  if (!stranger_rate) return "";
  const strangers = 1 / stranger_rate;
  const unit = 10 ** Math.floor(Math.log10(strangers));
  const about = stranger_rate_is_bound ? "Under" : "About";
  return `${about} 1 stranger in ${number(Math.floor(strangers / unit) * unit)} is expected to score this high.`;
}

export const timeOf = (alert) => alert.seen_time ?? alert.create_time;

/** A recording's alert is never passed off as something that a camera sees now. */
export function placeOf(alert) {
  if (alert.seen_time) return alert.camera;
  return `${[alert.camera, alert.source].filter(Boolean).join(", ") || "Recording"} at ${minutes(alert.seconds)}`;
}

// Whether a person is searched for, and if not, why.

import { link } from "./address.js";
import { badge, h } from "./dom.js";
import { notice } from "./notices.js";
import { counted, time } from "./words.js";

const WATCHED = "PERSON_STATE_WATCHED";
const NO_PHOTO = "PERSON_STATE_NO_USABLE_PHOTO";
export const EXPIRED = "PERSON_STATE_EXPIRED";
const UNLISTED = "PERSON_STATE_UNLISTED";
const BADGES = {
  [NO_PHOTO]: ["No usable photo", "bad"],
  [EXPIRED]: ["Expired", "warning"],
  [UNLISTED]: ["Taken off the list", "warning"],
};

/** The People page's filter: the words and the states for each value of `show`. */
export const STATE_FILTERS = {
  "": ["Everyone", [WATCHED, NO_PHOTO, EXPIRED, UNLISTED]],
  watched: ["Watched", [WATCHED]],
  "no-photo": ["No usable photo", [NO_PHOTO]],
  left: ["Left", [EXPIRED, UNLISTED]],
};

export const hasLeft = ({ state }) => [EXPIRED, UNLISTED].includes(state);

/** A badge for the person's state, or undefined if they are watched. */
export const stateBadge = ({ state }) => BADGES[state] && badge(...BADGES[state]);

/** When they left and when they will be erased, as a sentence. */
export const departure = ({ leave_time, erase_time }) => [
  "Left on ",
  time(leave_time),
  ". To be erased on ",
  time(erase_time),
  ".",
];

/** A warning if the site's status counts listed people who have no usable photo. */
export function unwatchedNotice({ people_without_photo: count }) {
  const words = `${counted(count, "person has", "people have")} no usable photo`;
  const them = h("a", { href: link("people", { show: "no-photo" }) }, words);
  return count > 0 && notice("warning", them, ", and cannot be watched.");
}

// Numbers, times and names as people read them, in the browser's own locale and time zone.

import { link } from "./address.js";
import { h } from "./dom.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const BRIEF = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
});
const PERCENT = new Intl.NumberFormat(undefined, { style: "percent", maximumSignificantDigits: 2 });

export const number = (value) =>
  Number(value).toLocaleString(undefined, { maximumFractionDigits: 1 });
export const percent = (share) => PERCENT.format(share);
export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${Number(count) === 1 ? one : many}`;
export const day = (stamp) => stamp && h("time", { dateTime: stamp }, DAY.format(new Date(stamp)));

/** A time always includes its date, since a screen may stay open past midnight. */
export const time = (stamp) =>
  stamp && h("time", { dateTime: stamp }, FULL.format(new Date(stamp)));
export const briefTime = (stamp) => h("time", { dateTime: stamp }, BRIEF.format(new Date(stamp)));
export const clock = (date) => CLOCK.format(date);

export function minutes(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

/** Elements with commas between. */
export const listed = (items) => items.flatMap((each) => [", ", each]).slice(1);

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Turn one of the API's messages, which start in lower case, into a sentence. */
export const sentence = (text) => capital(text) + (/[.?!]$/.test(text) ? "" : ".");

/** "ROLE_READ_ONLY" is "Read only". */
export function enumWords(value, prefix) {
  return capital(
    value
      .slice(prefix.length + 1)
      .replaceAll("_", " ")
      .toLowerCase(),
  );
}

/** Isolated, so that a right-to-left name does not reorder the words around it. */
export const nameOf = (person) => h("bdi", {}, person.name || person.person_id);

export const personLink = (person) =>
  h("a", { href: link("person", { id: person.person_id }) }, nameOf(person));

// The terms on which a person is listed: why, and until when.

import { field, input, MOST_NOTE_CHARACTERS } from "../../parts/forms.js";

export function termFields(person = {}) {
  const expires = person.expire_time ? localDay(new Date(person.expire_time)) : "";
  return [
    field(
      "Reason for listing",
      input("reason", person.reason, { maxLength: MOST_NOTE_CHARACTERS }),
      "Guards see it with each alert.",
    ),
    field(
      "Expires",
      input("expires", expires, { type: "date", min: localDay(new Date()), max: "9998-12-31" }),
      "They are erased at the end of that day.",
    ),
  ];
}

/** As on the command line, a date lasts through that day, local time. */
export const expireTime = (day) => (day ? new Date(`${day}T23:59:59`).toISOString() : undefined);

function localDay(date) {
  return new Date(date - 60_000 * date.getTimezoneOffset()).toISOString().slice(0, 10);
}

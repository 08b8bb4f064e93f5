// The form fields for a person's details, which both enrolling and editing use.

import { field, input, MAX_NOTE_CHARACTERS } from "../../parts/forms.js";

export function detailFields(person = {}) {
  return [
    field(
      "Reason for listing",
      input("reason", person.reason, { maxLength: MAX_NOTE_CHARACTERS }),
      "Guards see it with each alert.",
    ),
    expiryField(person),
  ];
}

export function expiryField({ expire_time }) {
  const expires = expire_time ? localDay(new Date(expire_time)) : "";
  return field(
    "Expires",
    input("expires", expires, { type: "date", min: localDay(new Date()), max: "9998-12-31" }),
    "They stop matching after that day, and are erased after the site's waiting period.",
  );
}

/** The request's fields for these form values. */
export function detailsOf({ name, reason, expires }) {
  return { name, reason, expire_time: expireTime(expires) };
}

/** As on the command line, a date lasts through that day, local time. */
const expireTime = (day) => (day ? new Date(`${day}T23:59:59`).toISOString() : undefined);

function localDay(date) {
  return new Date(date - 60_000 * date.getTimezoneOffset()).toISOString().slice(0, 10);
}

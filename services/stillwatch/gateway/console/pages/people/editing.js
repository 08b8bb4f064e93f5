// Changing a person's record, and putting back someone who has left.

import { ask } from "../../parts/dialog.js";
import {
  checkbox,
  field,
  input,
  tickedWatchlists,
  values,
  watchlistTicks,
} from "../../parts/forms.js";
import { toast } from "../../parts/notices.js";
import { EXPIRED } from "../../parts/standing.js";
import { nameOf } from "../../parts/words.js";
import { ApiError, call } from "../../site/api.js";
import { expireTime, expiryField, termFields } from "./terms.js";

export function edit(person, watchlists, reload) {
  const form = ask({
    title: ["Edit ", nameOf(person)],
    body: [
      field("Name", input("name", person.name)),
      watchlistTicks(watchlists, person.watchlists),
      termFields(person),
    ],
    action: "Save",
    async work() {
      await call("PeopleService/UpdatePerson", changes(person, form, before));
      toast("Saved.");
      reload();
    },
  });
  const before = values(form);
}

export function putBack(person, watchlists, reload) {
  const expired = Date.parse(person.expire_time) <= Date.now() || person.state === EXPIRED;
  const expiry = expiryField(expired ? {} : person);
  const date = Object.assign(expiry.querySelector("input"), { required: expired });
  // Someone who was listed for a limited time is not put back for good by an oversight.
  const never = checkbox("Never expires", {
    onchange: ({ target }) =>
      Object.assign(date, { value: "", required: !target.checked, readOnly: target.checked }),
  });
  const form = ask({
    title: ["Put ", nameOf(person), " back?"],
    body: [watchlistTicks(watchlists, person.watchlists), expiry, expired && never],
    action: "Put back",
    async work() {
      await call("PeopleService/ReinstatePerson", changes(person, form, before));
      toast(nameOf(person), " is listed again.");
      reload();
    },
  });
  // A date that has passed cannot stay, so even an empty field is a change.
  const before = expired ? {} : values(form);
}

/** A field shows less than may be stored: a reason's line breaks, an expiry's time of day. */
function changes({ person_id }, form, before) {
  const { name, reason, expires } = Object.fromEntries(
    Object.entries(values(form)).filter(([key, value]) => value !== before[key]),
  );
  const watchlists = tickedWatchlists(form);
  if (!watchlists.length)
    throw new ApiError({
      code: "INVALID_ARGUMENT",
      message: "a person is on at least one watchlist; tick one, or erase them",
    });
  const expiry = { expire_time: expireTime(expires), never_expires: expires === "" };
  return { person_id, name, reason, watchlists, ...expiry };
}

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
import { EXPIRED } from "../../parts/states.js";
import { nameOf } from "../../parts/words.js";
import { ApiError, call } from "../../site/api.js";
import { detailFields, detailsOf, expiryField } from "./details.js";

export function edit(person, watchlists, reload) {
  const form = ask({
    title: ["Edit ", nameOf(person)],
    body: [
      field("Name", input("name", person.name)),
      watchlistTicks(watchlists, person.watchlists),
      detailFields(person),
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

/** Send only the edited fields, since a field can lose detail, such as an expiry's time of day. */
function changes({ person_id }, form, before) {
  const edited = Object.fromEntries(
    Object.entries(values(form)).filter(([key, value]) => value !== before[key]),
  );
  const watchlists = tickedWatchlists(form);
  if (!watchlists.length)
    throw new ApiError({
      code: "INVALID_ARGUMENT",
      message: "a person is on at least one watchlist; tick one, or erase them",
    });
  return { person_id, watchlists, ...detailsOf(edited), never_expires: edited.expires === "" };
}

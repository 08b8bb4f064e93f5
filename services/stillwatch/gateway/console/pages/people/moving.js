// Moving people from one watchlist to another.

import { ask } from "../../parts/dialog.js";
import { h } from "../../parts/dom.js";
import { field, select, values } from "../../parts/forms.js";
import { toast } from "../../parts/notices.js";
import { counted } from "../../parts/words.js";
import { call } from "../../site/api.js";

/** `whom` is `{ person_ids }` or `{ everyone: true }`. `from` and `to` are the lists to offer. */
export function movePeople({ title, about, whom, from, to, moved }) {
  function choice(label, name, names) {
    const options = names.map((each) => [each, each]);
    const control =
      name === "from_watchlist" && names.length === 1
        ? select(name, options, names[0])
        : select(name, [["", "Choose a list"], ...options]);
    return field(label, Object.assign(control, { required: true }));
  }
  const others = from.length === 1 ? to.filter((each) => each !== from[0]) : to;
  ask({
    title,
    body: [
      h("p", {}, about),
      choice("From", "from_watchlist", from),
      choice("To", "to_watchlist", others),
      h("small", {}, "A camera that searches only the first list will stop looking for them."),
    ],
    action: "Move",
    async work(form) {
      const response = await call("PeopleService/MovePeople", { ...values(form), ...whom });
      toast(`Moved ${counted(response.moved, "person", "people")}.`);
      moved();
    },
  });
}

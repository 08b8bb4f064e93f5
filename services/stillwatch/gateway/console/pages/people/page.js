// The enrolled people, with a search.

import { link } from "../../parts/address.js";
import { badge, h, table } from "../../parts/dom.js";
import { thumbnail } from "../../parts/face.js";
import { field, filters, input, lateSelect, values, watchlistIds } from "../../parts/forms.js";
import { paged } from "../../parts/loading.js";
import { empty, heading } from "../../parts/notices.js";
import { day, personLink } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { enrolledFace } from "../../site/pictures.js";
import { may } from "../../site/session.js";

export function peoplePage(query, signal) {
  const form = filters(
    () => results.restart(),
    field("Name or id", input("search", query.search, { type: "search" })),
    field(
      "Watchlist",
      lateSelect("watchlist", "Any", query.watchlist, () => watchlistIds(signal)),
    ),
  );
  const results = paged(signal, async (page_token, own) => {
    const given = values(form);
    const { people, next_page_token } = await call(
      "PeopleService/ListPeople",
      { ...given, page_size: 25, page_token },
      own,
    );
    if (people.length)
      return [
        table(["Person", "Watchlists", "Reason", "Expires"], people.map(cells)),
        next_page_token,
      ];
    if (given.search || given.watchlist || page_token) return [empty("Nobody matches this search")];
    return [
      empty(
        "Nobody is enrolled yet",
        "One clear photo of a face is enough.",
        may("operator") && h("a", { href: link("enroll") }, "Enroll the first person"),
      ),
    ];
  });
  return [
    heading(
      "People",
      h("a", { class: "button", href: link("watchlists") }, "Watchlists"),
      may("operator") && h("a", { class: "button primary", href: link("enroll") }, "Enroll"),
    ),
    form,
    results,
  ];
}

function cells(person) {
  return [
    h(
      "div",
      { class: "who" },
      thumbnail(() => enrolledFace(person.person_id)),
      h(
        "div",
        {},
        personLink(person),
        person.name && h("small", {}, h("bdi", {}, person.person_id)),
      ),
    ),
    h(
      "span",
      { class: "row" },
      person.watchlists.map((each) => badge(each)),
    ),
    person.reason && h("span", { class: "clipped" }, person.reason),
    day(person.expire_time) ?? h("small", {}, "Never"),
  ];
}

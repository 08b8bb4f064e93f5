// The people, with a search, and a choice of those to move to another list.

import { link } from "../../parts/address.js";
import { badge, fill, h, table } from "../../parts/dom.js";
import { thumbnail } from "../../parts/face.js";
import {
  field,
  filters,
  input,
  lazySelect,
  select,
  values,
  watchlistIds,
} from "../../parts/forms.js";
import { paged } from "../../parts/loading.js";
import { empty, heading } from "../../parts/notices.js";
import {
  departure,
  hasLeft,
  STATE_FILTERS,
  stateBadge,
  unwatchedNotice,
} from "../../parts/states.js";
import { day, personLink, sentence } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { enrolledFace } from "../../site/pictures.js";
import { may } from "../../site/session.js";
import { peopleSelection } from "./selection.js";

export function peoplePage(query, signal) {
  const form = filters(
    () => results.restart(),
    field("Name or id", input("search", query.search, { type: "search" })),
    field(
      "Watchlist",
      lazySelect("watchlist", "Any", query.watchlist, () => watchlistIds(signal)),
    ),
    field(
      "Show",
      select(
        "show",
        Object.entries(STATE_FILTERS).map(([value, [words]]) => [value, words]),
        query.show,
      ),
    ),
  );
  // If the site does not answer, the list below says so.
  const unwatched = h("div");
  call("SiteService/GetStatus", {}, signal).then(
    (status) => fill(unwatched, unwatchedNotice(status)),
    () => {},
  );
  const selection = peopleSelection(signal, () => results.restart());
  const results = paged(signal, async (page_token, own) => {
    const { show = "", ...given } = values(form);
    const { people, next_page_token } = await call(
      "PeopleService/ListPeople",
      { ...given, states: STATE_FILTERS[show][1], page_size: 25, page_token },
      own,
    );
    const boxes = selection.boxesFor(may("operator") ? people : []);
    const rows = people.map((person) => cells(person, boxes.get(person)));
    if (people.length)
      return [table(["Person", "State", "Watchlists", "Reason", "Expires"], rows), next_page_token];
    if (given.search || given.watchlist || show || page_token)
      return [empty("Nobody matches this search")];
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
    h("div", { class: "stack" }, unwatched, results, selection.elements),
  ];
}

function cells(person, tick) {
  return [
    h(
      "div",
      { class: "who" },
      tick,
      thumbnail(() => person.face_count && enrolledFace(person.person_id)),
      h(
        "div",
        {},
        personLink(person),
        person.name && h("small", {}, h("bdi", {}, person.person_id)),
      ),
    ),
    [
      stateBadge(person) ?? "Watched",
      hasLeft(person)
        ? h("small", { class: "below" }, departure(person))
        : person.photo_problem && h("small", { class: "clipped" }, sentence(person.photo_problem)),
    ],
    h(
      "span",
      { class: "row" },
      person.watchlists.map((each) => badge(each)),
    ),
    person.reason && h("span", { class: "clipped" }, person.reason),
    day(person.expire_time) ?? h("small", {}, "Never"),
  ];
}

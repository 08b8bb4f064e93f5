// The watchlists.

import { link } from "../../parts/address.js";
import { ask } from "../../parts/dialog.js";
import { button, h, table } from "../../parts/dom.js";
import { field, input, values } from "../../parts/forms.js";
import { loaded } from "../../parts/loading.js";
import { empty, heading } from "../../parts/notices.js";
import { counted, number } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { may, session } from "../../site/session.js";
import { movePeople } from "./moving.js";

export function watchlistsPage(_, signal) {
  const manages = may("operator") && !session.caller.watchlists.length;
  const lists = loaded(signal, async (own) => {
    const { watchlists } = await call("PeopleService/ListWatchlists", {}, own);
    const names = watchlists.map((each) => each.watchlist_id);
    const rows = watchlists.map((each) => cells(each, names));
    return rows.length
      ? table(["Watchlist", "People", "No usable photo", "Left", ""], rows)
      : empty("There are no watchlists");
  });

  function cells({ watchlist_id: watchlist, person_count, no_photo_count, left_count }, names) {
    const count = (show, value) =>
      value ? h("a", { href: link("people", { watchlist, show }) }, number(value)) : "0";
    const action = (label, act, settings) =>
      button(label, () => act(watchlist), { "aria-label": `${label} ${watchlist}`, ...settings });
    const members = person_count + left_count;
    return [
      h("a", { href: link("people", { watchlist }) }, watchlist),
      number(person_count),
      count("no-photo", no_photo_count),
      count("left", left_count),
      may("operator")
        ? h(
            "div",
            { class: "row end" },
            members > 0 &&
              names.length > 1 &&
              button("Move everyone", () => move(watchlist, members, names), {
                "aria-label": `Move everyone on ${watchlist}`,
              }),
            manages && action("Rename", rename),
            manages && !members && action("Delete", remove, { class: "danger" }),
          )
        : "",
    ];
  }
  function move(watchlist, members, names) {
    movePeople({
      title: ["Move everyone on ", h("bdi", {}, watchlist)],
      about: `That is ${counted(members, "person", "people")}, with any who have left.`,
      whom: { everyone: true },
      from: [watchlist],
      to: names,
      moved: lists.reload,
    });
  }
  function rename(watchlist_id) {
    ask({
      title: ["Rename ", h("bdi", {}, watchlist_id)],
      body: field(
        "New name",
        input("new_watchlist_id", watchlist_id, { required: true }),
        "Its people, cameras, keys and receivers follow. Change any sync or script that names it.",
      ),
      action: "Rename",
      work: (form) => change("RenameWatchlist", { watchlist_id, ...values(form) }),
    });
  }
  async function change(method, request) {
    await call(`PeopleService/${method}`, request);
    lists.reload();
  }
  function create() {
    const body = field("Name", input("watchlist_id", "", { required: true }));
    ask({
      title: "New watchlist",
      body,
      action: "Create",
      work: (form) => change("CreateWatchlist", values(form)),
    });
  }
  function remove(watchlist_id) {
    const body = h("p", {}, "Nobody is on it.");
    ask({
      title: `Delete ${watchlist_id}?`,
      body,
      action: "Delete",
      danger: true,
      work: () => change("DeleteWatchlist", { watchlist_id }),
    });
  }
  return [
    h("a", { class: "up", href: link("people") }, "‹ People"),
    heading("Watchlists", manages && button("New watchlist", create, { class: "primary" })),
    lists,
  ];
}

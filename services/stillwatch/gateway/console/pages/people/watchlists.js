// The watchlists.

import { link } from "../../parts/address.js";
import { ask } from "../../parts/dialog.js";
import { button, h, table } from "../../parts/dom.js";
import { field, input, values } from "../../parts/forms.js";
import { loaded } from "../../parts/loading.js";
import { empty, heading } from "../../parts/notices.js";
import { number } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { may, session } from "../../site/session.js";

export function watchlistsPage(_, signal) {
  const manages = may("operator") && !session.caller.watchlists.length;
  const lists = loaded(signal, async (own) => {
    const { watchlists } = await call("PeopleService/ListWatchlists", {}, own);
    return watchlists.length
      ? table(["Watchlist", "People", ""], watchlists.map(cells))
      : empty("There are no watchlists");
  });

  function cells({ watchlist_id, person_count }) {
    return [
      h("a", { href: link("people", { watchlist: watchlist_id }) }, watchlist_id),
      number(person_count),
      manages && !person_count
        ? button("Delete", () => remove(watchlist_id), {
            class: "danger",
            "aria-label": `Delete ${watchlist_id}`,
          })
        : "",
    ];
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

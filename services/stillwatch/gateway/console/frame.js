// What surrounds every page: the navigation, the connection's state and who is signed in.

import { alertsPage } from "./pages/alerts/page.js";
import { auditPage } from "./pages/audit.js";
import { camerasPage } from "./pages/cameras/page.js";
import { enrollPage } from "./pages/people/enroll.js";
import { peoplePage } from "./pages/people/page.js";
import { personPage } from "./pages/people/person.js";
import { watchlistsPage } from "./pages/people/watchlists.js";
import { statusPage } from "./pages/status/page.js";
import { tryPage } from "./pages/try/page.js";
import { address, link } from "./parts/address.js";
import { button, fill, h } from "./parts/dom.js";
import { empty, heading, toasts } from "./parts/notices.js";
import { preferences } from "./parts/preferences.js";
import { setTitle, showingNewAlerts, unseenCount } from "./parts/unseen.js";
import { enumWords } from "./parts/words.js";
import { forgetPictures } from "./site/pictures.js";
import { may, session, signOut } from "./site/session.js";
import { watch } from "./site/watch.js";

// A page is called with the address's query, and a signal that ends when the page is left.
const PAGES = {
  alerts: { draw: alertsPage, title: "Alerts" },
  people: { draw: peoplePage, title: "People" },
  person: { draw: personPage, title: "Person", under: "people" },
  enroll: { draw: enrollPage, title: "Enroll", under: "people", role: "operator" },
  watchlists: { draw: watchlistsPage, title: "Watchlists", under: "people" },
  cameras: { draw: camerasPage, title: "Cameras" },
  try: { draw: tryPage, title: "Try", role: "operator" },
  status: { draw: statusPage, title: "Status" },
  audit: { draw: auditPage, title: "Audit log", role: "admin" },
};
const MISSING = { title: "Not found", draw: () => refusal("Not found", "There is no such page.") };
const CLOSED = {
  title: "Not allowed",
  draw: () => refusal("Not allowed", "Your key's role cannot use this page."),
};
const CONNECTION = { connecting: "Connecting", live: "Live", lost: "Offline" };

export function showFrame() {
  const main = h("main", { tabIndex: -1 });
  // A link to the address that is already open fires no event, but still means "from the start".
  const onclick = (event) => event.currentTarget.hash === location.hash && turn();
  const tabs = Object.entries(PAGES)
    .filter(([, page]) => !page.under && may(page.role))
    .map(([name, page]) =>
      h(
        "a",
        { href: link(name), "data-page": name, onclick },
        page.title,
        name === "alerts" && unseenCount,
      ),
    );
  let leaving = new AbortController();

  function turn() {
    leaving.abort();
    leaving = new AbortController();
    forgetPictures();
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    const { name, query } = address();
    const named = Object.hasOwn(PAGES, name) ? PAGES[name] : MISSING;
    const page = may(named.role) ? named : CLOSED;
    for (const tab of tabs)
      tab.ariaCurrent = tab.dataset.page === (page.under ?? name) ? "page" : null;
    setTitle(page.title);
    showingNewAlerts(false);
    fill(main, page.draw(query, leaving.signal));
    scrollTo(0, 0);
  }

  addEventListener("hashchange", () => {
    turn();
    main.focus({ preventScroll: true });
  });
  const [state, warning] = connection();
  fill(
    document.body,
    button("Skip to the page", () => main.focus(), { class: "skip" }),
    h(
      "header",
      { class: "top" },
      h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Stillwatch"),
      h("nav", { "aria-label": "Pages" }, tabs),
      state,
      account(),
    ),
    warning,
    main,
    toasts,
  );
  turn();
}

function connection() {
  const state = h("span", { role: "status" });
  const warning = h("div", { class: "outage", role: "alert" });
  function show() {
    state.className = `connection ${watch.state}`;
    fill(state, CONNECTION[watch.state]);
    fill(warning, watch.state === "lost" && "New alerts cannot arrive. Reconnecting…");
  }
  watch.addEventListener("state", show);
  show();
  return [state, warning];
}

function account() {
  const { name, role, watchlists } = session.caller;
  const menu = h(
    "div",
    { id: "account", popover: "auto", class: "menu stack" },
    h(
      "p",
      {},
      h("strong", {}, name),
      h(
        "small",
        {},
        enumWords(role, "ROLE"),
        watchlists.length > 0 && `, limited to ${watchlists.join(", ")}`,
      ),
    ),
    preferences(),
    session.key
      ? button("Sign out", () => signOut())
      : h("small", {}, "This site has no keys yet, so anyone at this machine can use it."),
  );
  return [
    h(
      "button",
      { class: "quiet account", popovertarget: "account", "aria-label": `Account: ${name}` },
      h("span", {}, name),
    ),
    menu,
  ];
}

function refusal(title, why) {
  return [heading(title), empty(why, h("a", { href: link("alerts") }, "Go to the alerts"))];
}

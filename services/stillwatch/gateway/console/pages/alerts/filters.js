// Which alerts to list and export.

import { link } from "../../parts/address.js";
import { button, h } from "../../parts/dom.js";
import {
  field,
  filters,
  input,
  lazySelect,
  period,
  periodFields,
  select,
  values,
  watchlistIds,
} from "../../parts/forms.js";
import { CONFIRMED, decisionWords, OPEN, REJECTED } from "../../parts/matches.js";
import { empty } from "../../parts/notices.js";
import { call } from "../../site/api.js";

const SHOWN = { "": OPEN, confirmed: CONFIRMED, rejected: REJECTED };

export function alertFilters(query, signal, apply) {
  const choices = [
    ...Object.entries(SHOWN).map(([value, decision]) => [value, decisionWords(decision)]),
    ["all", "All"],
  ];
  const cameras = () =>
    call("CameraService/ListCameras", {}, signal).then((found) =>
      found.cameras.map((each) => each.camera_id),
    );
  const element = filters(
    apply,
    field("Show", select("show", choices, query.show)),
    field("Camera", lazySelect("camera", "Any", query.camera, cameras)),
    field(
      "Watchlist",
      lazySelect("watchlist", "Any", query.watchlist, () => watchlistIds(signal)),
    ),
    field("Person id", input("person", query.person, { type: "search" })),
    periodFields(query),
  );
  element.classList.add("folded");
  const toggle = button(
    "Filters",
    () => {
      toggle.ariaExpanded = !element.classList.toggle("folded");
    },
    { class: "narrow-only", "aria-expanded": false },
  );

  function read() {
    const given = values(element);
    return {
      decision: SHOWN[given.show ?? ""],
      camera: given.camera,
      watchlist: given.watchlist,
      person_id: given.person.trim(),
      ...period(given),
    };
  }
  function narrowing() {
    const { show, ...others } = values(element);
    return { show, narrowed: Object.values(others).some(Boolean) };
  }
  function passesNewAlerts() {
    const { show, narrowed } = narrowing();
    return !narrowed && ["", "all"].includes(show);
  }
  function nothingFound() {
    const everything = h("a", { href: link("alerts", { show: "all" }) }, "See all alerts");
    const { show, narrowed } = narrowing();
    if (!narrowed && show === "all")
      return empty(
        "No alerts yet",
        "When a camera or a video shows a listed person, the alert appears here.",
      );
    return narrowed || show
      ? empty("No alerts match these filters")
      : empty("Nothing to review", "New alerts appear here as they happen.", everything);
  }
  return { element, toggle, read, passesNewAlerts, nothingFound };
}

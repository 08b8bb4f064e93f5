// Where a person was seen, and the look-alikes that were rejected as them.

import { addAlertFace } from "../../parts/adding.js";
import { link } from "../../parts/address.js";
import { ask } from "../../parts/dialog.js";
import { button, h, table } from "../../parts/dom.js";
import { face, thumbnail } from "../../parts/face.js";
import { paged } from "../../parts/loading.js";
import {
  decisionBadge,
  decisionOf,
  placeOf,
  REJECTED,
  strength,
  timeOf,
} from "../../parts/matches.js";
import { hasLeft } from "../../parts/states.js";
import { counted, nameOf, time } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { capturedFace } from "../../site/pictures.js";
import { may } from "../../site/session.js";

export function sightings(person, faces, changed, signal) {
  const { person_id } = person;
  const added = faces.filter((each) => each.source === "FACE_SOURCE_ALERT");
  const canAdd = (alert) =>
    may("operator") &&
    !hasLeft(person) &&
    decisionOf(alert) !== REJECTED &&
    !added.some((each) => each.alert_id === alert.alert_id);
  const cells = (alert) => [
    h(
      "div",
      { class: "who" },
      thumbnail(() => capturedFace(alert.alert_id)),
      h(
        "a",
        { href: link("alerts", { show: "all", person: person_id, open: alert.sighting_id }) },
        time(timeOf(alert)),
      ),
    ),
    placeOf(alert),
    strength(alert),
    h(
      "span",
      { class: "row" },
      decisionBadge(decisionOf(alert)),
      alert.review?.note && h("small", { class: "clipped" }, alert.review.note),
    ),
    canAdd(alert) ? button("Add face…", () => addAlertFace(alert, changed)) : "",
  ];
  return paged(
    signal,
    async (page_token, own) => {
      const { alerts, next_page_token } = await call(
        "AlertService/ListAlerts",
        { filter: { person_id }, page_size: 10, page_token },
        own,
      );
      if (!alerts.length) return [h("small", {}, "No alerts are held for them.")];
      return [
        table(["Alert", "Place", "Strength", "Review", ""], alerts.map(cells)),
        next_page_token,
      ];
    },
    ["Newer", "Older"],
  );
}

export function negatives(person, signal) {
  const pages = paged(
    signal,
    async (page_token, own) => {
      const page = await call(
        "ReviewService/ListNegatives",
        { person_id: person.person_id, page_size: 12, page_token },
        own,
      );
      if (!page.negatives.length)
        return [
          h(
            "small",
            {},
            "None. The face of a rejected alert is kept here until that alert expires.",
          ),
        ];
      const about = h(
        "small",
        {},
        "These faces no longer raise alerts as ",
        nameOf(person),
        ". Remove one that does show them.",
      );
      return [
        [about, h("div", { class: "tiles" }, page.negatives.map(tile))],
        page.next_page_token,
      ];
    },
    ["Newer", "Older"],
  );

  function tile({ alert, picture, suppressed, last_suppress_time }) {
    return h(
      "figure",
      {},
      face(async () => picture, `Rejected face from ${placeOf(alert)}`),
      h(
        "figcaption",
        {},
        h("strong", {}, placeOf(alert)),
        h("small", {}, time(timeOf(alert))),
        h(
          "small",
          { class: suppressed ? "caution" : "" },
          suppressed
            ? [
                `Held back ${counted(suppressed, "match", "matches")}, last on `,
                time(last_suppress_time),
              ]
            : "Has held back no match",
        ),
        may("operator") && button("Remove", () => remove(alert)),
      ),
    );
  }
  function remove({ alert_id }) {
    ask({
      title: "Remove this look-alike?",
      body: h(
        "p",
        {},
        "This face can then raise alerts as ",
        nameOf(person),
        " again. Its alert stays rejected.",
      ),
      action: "Remove",
      danger: true,
      async work() {
        await call("ReviewService/RemoveNegative", { alert_id });
        pages.restart();
      },
    });
  }
  return pages;
}

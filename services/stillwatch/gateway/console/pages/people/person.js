// One person: their record, faces, sightings and negatives; exporting and erasing them.

import { link } from "../../parts/address.js";
import { ask } from "../../parts/dialog.js";
import { badge, button, facts, h, section } from "../../parts/dom.js";
import { download } from "../../parts/download.js";
import { face } from "../../parts/face.js";
import { watchlistIds } from "../../parts/forms.js";
import { loaded } from "../../parts/loading.js";
import { attempt, empty, heading, notice, toast } from "../../parts/notices.js";
import { departure, hasLeft, stateBadge } from "../../parts/states.js";
import { nameOf, sentence, time } from "../../parts/words.js";
import { call, stream } from "../../site/api.js";
import { may } from "../../site/session.js";
import { edit, putBack } from "./editing.js";
import { faceTiles } from "./faces.js";
import { negatives, sightings } from "./history.js";

export function personPage({ id: person_id = "" }, signal) {
  const page = loaded(signal, async (own) => {
    try {
      const [{ person }, { faces }] = await Promise.all([
        call("PeopleService/GetPerson", { person_id }, own),
        call("PeopleService/ListFaces", { person_id }, own),
      ]);
      return record(person, faces, page.reload, own);
    } catch (error) {
      if (error.code !== "NOT_FOUND") throw error;
      return [
        heading("Not found"),
        empty("Nobody is enrolled under this id", "If anyone was, they have been erased."),
      ];
    }
  });
  return [h("a", { class: "up", href: link("people") }, "‹ People"), page];
}

function record(person, faces, reload, signal) {
  const failure = h("div");
  const opening = (dialog) =>
    attempt(failure, async () => dialog(person, await watchlistIds(signal), reload));
  const addPhoto = link("enroll", { id: person.person_id });
  return [
    heading(
      nameOf(person),
      may("operator") && [
        hasLeft(person)
          ? button("Put back", opening(putBack), { class: "primary" })
          : [
              button("Edit", opening(edit)),
              h("a", { class: "button", href: addPhoto }, "Add photo"),
            ],
        button(
          "Export",
          attempt(failure, () => save(person, signal)),
        ),
        button("Erase", () => erase(person), { class: "danger" }),
      ],
    ),
    failure,
    hasLeft(person)
      ? notice("warning", "Not watched. ", departure(person), " Until then, they can be put back.")
      : !faces.length &&
        notice("bad", "Not watched until a photo is added. ", sentence(person.photo_problem)),
    h(
      "div",
      { class: "card record" },
      face(async () => faces[0]?.picture, "Enrolled still"),
      facts([
        ["Id", h("bdi", {}, person.person_id)],
        ["State", stateBadge(person) ?? "Watched"],
        [
          "Watchlists",
          h(
            "span",
            { class: "row" },
            person.watchlists.map((each) => badge(each)),
          ),
        ],
        ["Reason", person.reason || h("small", {}, "None given")],
        ["Expires", time(person.expire_time) ?? "Never"],
        ["Enrolled", time(person.create_time)],
        [
          "Audit log",
          may("admin") &&
            h("a", { href: link("audit", { person: person.person_id }) }, "Entries about them"),
        ],
      ]),
    ),
    section("Faces", faceTiles(person, faces, reload, signal)),
    section("Sightings", sightings(person, faces, reload, signal)),
    section("Rejected look-alikes", negatives(person, signal)),
  ];
}

async function save({ person_id }, signal) {
  const [request, pieces] = [{ person_id, as_zip: true }, []];
  for await (const { content } of stream("PeopleService/ExportPerson", request, signal))
    pieces.push(Uint8Array.from(atob(content), (each) => each.charCodeAt(0)));
  download(`person-${person_id}.zip`, "application/zip", pieces);
}

function erase(person) {
  ask({
    title: ["Erase ", nameOf(person), "?"],
    body: h(
      "p",
      {},
      "Their faces, alerts and rejected look-alikes are deleted at once, and nothing matches them again. This cannot be undone.",
    ),
    action: "Erase for good",
    danger: true,
    async work() {
      const { erased } = await call("PeopleService/RemovePerson", { person_id: person.person_id });
      toast(
        nameOf(person),
        erased ? " has been erased." : " is off your watchlists, but stays on another.",
      );
      location.hash = link("people");
    },
  });
}

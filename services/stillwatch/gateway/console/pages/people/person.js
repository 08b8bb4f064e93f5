// One person: their record, sightings and negatives; changing, exporting and erasing them.

import { link } from "../../parts/address.js";
import { ask } from "../../parts/dialog.js";
import { badge, button, facts, h, section } from "../../parts/dom.js";
import { download } from "../../parts/download.js";
import { face } from "../../parts/face.js";
import {
  field,
  input,
  tickedWatchlists,
  values,
  watchlistIds,
  watchlistTicks,
} from "../../parts/forms.js";
import { loaded } from "../../parts/loading.js";
import { attempt, empty, heading, toast } from "../../parts/notices.js";
import { nameOf, time } from "../../parts/words.js";
import { zip } from "../../parts/zip.js";
import { ApiError, call, stream } from "../../site/api.js";
import { may } from "../../site/session.js";
import { negatives, sightings } from "./history.js";
import { expireTime, termFields } from "./terms.js";

export function personPage({ id: person_id = "" }, signal) {
  const page = loaded(signal, async (own) => {
    try {
      return record(
        await call("PeopleService/GetPerson", { person_id, include_pictures: true }, own),
        page.reload,
        own,
      );
    } catch (error) {
      if (error.code !== "NOT_FOUND") throw error;
      return [
        heading("Not found"),
        empty("Nobody is enrolled under this id", "They may have expired, or been erased."),
      ];
    }
  });
  return [h("a", { class: "up", href: link("people") }, "‹ People"), page];
}

function record({ person, pictures }, reload, signal) {
  const failure = h("div");
  return [
    heading(
      nameOf(person),
      may("operator") && [
        button(
          "Edit",
          attempt(failure, async () => edit(person, await watchlistIds(signal), reload)),
        ),
        h("a", { class: "button", href: link("enroll", { id: person.person_id }) }, "Add photo"),
        button(
          "Export",
          attempt(failure, () => save(person, signal)),
        ),
        button("Erase", () => erase(person), { class: "danger" }),
      ],
    ),
    failure,
    h(
      "div",
      { class: "card record" },
      h(
        "div",
        { class: "stills" },
        pictures.map((picture, index) =>
          face(async () => picture, `Enrolled face ${index + 1}`, { size: index ? "small" : "" }),
        ),
      ),
      facts([
        ["Id", h("bdi", {}, person.person_id)],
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
    section("Sightings", sightings(person, signal)),
    section("Rejected look-alikes", negatives(person, signal)),
  ];
}

function edit(person, watchlists, reload) {
  const form = ask({
    title: ["Edit ", nameOf(person)],
    body: [
      field("Name", input("name", person.name)),
      watchlistTicks(watchlists, person.watchlists),
      termFields(person),
    ],
    action: "Save",
    async work() {
      // A field shows less than may be stored: a reason's line breaks, an expiry's time of day.
      const { name, reason, expires } = Object.fromEntries(
        Object.entries(values(form)).filter(([key, value]) => value !== before[key]),
      );
      const request = {
        person_id: person.person_id,
        name,
        reason,
        expire_time: expireTime(expires),
        never_expires: expires === "",
        watchlists: tickedWatchlists(form),
      };
      if (!request.watchlists.length)
        throw new ApiError({
          code: "INVALID_ARGUMENT",
          message: "a person is on at least one watchlist; tick one, or erase them",
        });
      await call("PeopleService/UpdatePerson", request);
      toast("Saved.");
      reload();
    },
  });
  const before = values(form);
}

async function save({ person_id }, signal) {
  const files = [];
  for await (const { path, content } of stream(
    "PeopleService/ExportPerson",
    { person_id },
    signal,
  )) {
    files.push([path, Uint8Array.from(atob(content), (each) => each.charCodeAt(0))]);
  }
  download(`person-${person_id}.zip`, "application/zip", zip(files));
}

function erase(person) {
  ask({
    title: ["Erase ", nameOf(person), "?"],
    body: h(
      "p",
      {},
      "Their faces, alerts and rejected look-alikes are deleted, and nothing matches them again. This cannot be undone.",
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

// Enrolling one photo, or a folder. Nothing is stored until the user has seen whom it would enroll.

import { link } from "../../parts/address.js";
import { button, fill, h } from "../../parts/dom.js";
import { dropZone, pictureOf } from "../../parts/files.js";
import {
  field,
  input,
  select,
  tickedWatchlists,
  values,
  watchlistIds,
  watchlistTicks,
} from "../../parts/forms.js";
import { loaded } from "../../parts/loading.js";
import { attempt, heading, notice } from "../../parts/notices.js";
import { counted, listed, number } from "../../parts/words.js";
import { session } from "../../site/session.js";
import { chosenPoint, faceChoices, facesIn } from "./choosing.js";
import { detailFields, detailsOf } from "./details.js";
import { entriesOf } from "./entries.js";
import { remedy } from "./remedies.js";
import { Report } from "./report.js";
import { enrolled } from "./sending.js";

const IDS_SHOWN = 8;
const INTENTS = [
  ["new", "New people"],
  ["existing", "People who are enrolled already"],
];

/** With an `id`, every file is added to that person. */
export function enrollPage({ id }, signal) {
  return [
    h(
      "a",
      { class: "up", href: id ? link("person", { id }) : link("people") },
      "‹ ",
      id ? h("bdi", {}, id) : "People",
    ),
    heading(id ? "Add a photo" : "Enroll"),
    loaded(signal, async (own) => enrollment(id, await watchlistIds(own), signal)),
  ];
}

function enrollment(fixedId, watchlists, signal) {
  let entries = [];
  let stopping = null;
  let refused = {}; // What was typed for a photo that was refused, to use with a better one.
  const [chosen, failure, results] = [h("div", { class: "stack" }), h("div"), h("div")];
  const submit = h("button", { class: "primary", disabled: true }, "Enroll");
  const intent = select("intent", INTENTS, fixedId ? "existing" : "new");
  intent.onchange = showIntent;
  const stop = button("Stop", () => stopping?.abort(), { hidden: true });

  const choose = (reading) =>
    attempt(failure, async () => {
      if (stopping) return;
      const files = await reading;
      entries = entriesOf(files, fixedId);
      fill(
        chosen,
        describe(entries, files.length - entries.length, fixedId, refused),
        entries.length === 1 && severalFaces(entries[0].file, signal),
      );
      showIntent();
      submit.disabled = !entries.length;
      (chosen.querySelector("input:enabled") ?? submit).focus();
    })();

  // Adding a face never changes a person's name, lists or expiry, so those are not asked for.
  function showIntent() {
    const existing = intent.value === "existing";
    for (const each of form.querySelectorAll(".for-new")) each.hidden = each.disabled = existing;
  }
  // Clear the form, so that one person's details do not carry over to the next.
  function reset() {
    refused = {};
    if (fixedId) return;
    form.reset();
    showIntent();
  }

  const onsubmit = attempt(failure, async () => {
    const { person_id, name } = values(form);
    const details = { ...detailsOf(values(form)), watchlists: tickedWatchlists(form) };
    for (const entry of entries) {
      entry.face_at = chosenPoint(form);
      entry.group.person_id = person_id ?? entry.group.person_id;
      entry.group.existing = intent.value === "existing";
    }
    const [report, left] = [new Report(entries.length), new Set(entries)];
    async function send(some, own, force = false) {
      for await (const [entry, result] of enrolled(some, details, own, force)) {
        left.delete(entry);
        report.add(entry, result, result.failure && remedy(entry, result.failure, resend, signal));
      }
    }
    async function resend(some, force) {
      await send(some, signal, force);
      if (report.faultless && !entries.length) reset();
    }
    fill(results, report.element);
    stopping = new AbortController();
    stop.hidden = false;
    try {
      await send(entries, AbortSignal.any([signal, stopping.signal]));
      if (report.faultless) reset();
      else refused = { name, person_id };
    } finally {
      report.end();
      // What was not sent stays chosen, so that Enroll goes on from there.
      if (left.size < entries.length)
        fill(
          chosen,
          left.size > 0 &&
            notice(
              "warning",
              `${counted(left.size, "file")} still to go. Enroll goes on with them.`,
            ),
        );
      entries = [...left];
      [stopping, stop.hidden, submit.disabled] = [null, true, !left.size];
      if (!left.size) form.querySelector(".drop button").focus({ preventScroll: true });
      results.scrollIntoView({ block: "nearest" });
    }
  });

  const listHint = session.caller.watchlists.length
    ? ""
    : "With none ticked, a new person goes on “default”.";
  const form = h(
    "form",
    { class: "card stack enroll", onsubmit },
    dropZone(
      fixedId ? "Drop photos of this person here" : "Drop a photo or a folder here",
      true,
      choose,
    ),
    !fixedId &&
      h(
        "small",
        {},
        "In a folder, each file's name is its person's id. Put several photos of one person in a sub-folder named for them.",
      ),
    !fixedId &&
      field(
        "These are",
        intent,
        "A new person needs an id that is not in use. A further face has to be like the person's others.",
      ),
    chosen,
    !fixedId &&
      h(
        "fieldset",
        { class: "for-new stack" },
        watchlistTicks(watchlists, [], listHint),
        h("div", { class: "columns" }, detailFields()),
      ),
    failure,
    h("div", { class: "row" }, submit, stop),
  );
  return [form, results];
}

function describe(entries, strays, fixedId, refused) {
  const skipped = strays > 0 && ` ${counted(strays, "other file")} will be skipped.`;
  if (!entries.length) return notice("warning", "There is no photo or video in what you chose.");
  if (entries.length === 1 && !fixedId) {
    return [
      h(
        "div",
        { class: "who" },
        preview(entries[0].file),
        h("p", {}, h("bdi", {}, entries[0].origin), skipped && h("small", {}, skipped)),
      ),
      h(
        "div",
        { class: "columns" },
        h("fieldset", { class: "for-new" }, field("Name", input("name", refused.name))),
        field(
          "Person id",
          input("person_id", refused.person_id ?? entries[0].group.person_id, { required: true }),
        ),
      ),
    ];
  }
  const ids = [...new Set(entries.map((entry) => entry.group))].map((group) => group.person_id);
  const some = listed(ids.slice(0, IDS_SHOWN).map((each) => h("bdi", {}, each)));
  const more = ids.length > IDS_SHOWN && ` and ${number(ids.length - IDS_SHOWN)} more`;
  return notice(
    "",
    `${counted(entries.length, "file")} of ${counted(ids.length, "person", "people")}: `,
    some,
    more,
    ".",
    skipped,
  );
}

/** A photo that cannot be read offers no choice. Enrolling it then says what is wrong. */
function severalFaces(file, signal) {
  const place = h("div");
  facesIn(file, signal).then(
    (faces) => fill(place, faces.length > 1 && faceChoices(faces)),
    () => {},
  );
  return place;
}

/** Nothing shows for a kind of file that the browser cannot draw. */
function preview(file) {
  const frame = h("span", { class: "face medium", hidden: true });
  pictureOf(file, "The chosen photo").then((image) => (fill(frame, image).hidden = !image));
  return frame;
}

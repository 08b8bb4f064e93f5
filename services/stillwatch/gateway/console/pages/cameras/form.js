// Adding a camera, or changing one.

import { ask } from "../../parts/dialog.js";
import { button, fill, h } from "../../parts/dom.js";
import {
  field,
  input,
  select,
  tickedWatchlists,
  values,
  watchlistIds,
  watchlistTicks,
} from "../../parts/forms.js";
import { attempt, notice } from "../../parts/notices.js";
import { counted, number } from "../../parts/words.js";
import { call } from "../../site/api.js";

const WHOLE = { x: 0, y: 0, width: 1, height: 1 };
const SIDES = { x: "Left", y: "Top", width: "Width", height: "Height" };

/** `stored` is null for a new camera. */
export async function editCamera(stored, saved) {
  const tried = h("div", { role: "status" });
  const test = attempt(tried, async () => {
    fill(tried, notice("", "Watching the stream for a few seconds…"));
    const found = await call("CameraService/TestCamera", { camera: read(form, stored) });
    const faces = found.tracks
      ? `${counted(found.tracks, "face")} passed, about ${found.face_width} px wide.`
      : "No face passed.";
    fill(
      tried,
      notice(
        "good",
        `It works: ${found.width} × ${found.height} ${found.codec}, ${number(found.frame_rate)} frames a second. ${faces}`,
      ),
    );
  });
  const addressHint = stored?.source
    ? `Leave it empty to keep ${stored.source}.`
    : "Such as rtsp://user:password@10.0.0.5/main. It is never shown again.";
  const form = ask({
    title: stored ? `Change ${stored.camera_id}` : "Add a camera",
    body: [
      !stored &&
        field(
          "Camera id",
          input("camera_id", "", { required: true }),
          "Alerts name it, so say where it is.",
        ),
      field(
        "Stream address",
        input("address", "", { required: !stored, maxLength: 2000, spellcheck: false }),
        addressHint,
      ),
      watchlistTicks(
        await watchlistIds(),
        stored?.watchlists ?? [],
        "With none ticked, it searches for everyone.",
      ),
      h(
        "details",
        {},
        h("summary", {}, "More settings"),
        h("div", { class: "stack" }, moreSettings(stored ?? {})),
      ),
      h("div", {}, button("Test the stream", test)),
      tried,
    ],
    action: stored ? "Save" : "Add",
    async work() {
      await call("CameraService/PutCamera", { camera: read(form, stored), only_new: !stored });
      saved();
    },
  });
}

function moreSettings({ false_alarm_rate, rotation = 0, smallest_face, region = WHOLE }) {
  const share = (name, value, max) =>
    input(name, value, { type: "number", min: 0, max, step: "any" });
  const inPercent = (value) => Number((100 * value).toPrecision(12));
  return [
    h(
      "div",
      { class: "columns" },
      field(
        "False-alarm rate, %",
        share("rate", false_alarm_rate ? inPercent(false_alarm_rate) : "", 50),
        "Empty takes the site's.",
      ),
      field(
        "Smallest face, px",
        input("smallest_face", smallest_face || "", { type: "number", min: 0 }),
        "Empty takes the site's.",
      ),
    ),
    field(
      "Turn the picture clockwise",
      select(
        "rotation",
        [0, 90, 180, 270].map((each) => [each, `${each}°`]),
        rotation,
      ),
    ),
    h(
      "fieldset",
      {},
      h("legend", {}, "Part of the picture to search, %"),
      h(
        "div",
        { class: "quarters" },
        Object.entries(SIDES).map(([side, label]) =>
          field(label, share(side, inPercent(region[side]), 100)),
        ),
      ),
    ),
  ];
}

function read(form, stored) {
  const given = values(form);
  const region = Object.fromEntries(
    Object.keys(SIDES).map((side) => [side, given[side] ? given[side] / 100 : WHOLE[side]]),
  );
  return {
    camera_id: stored?.camera_id ?? given.camera_id,
    address: given.address.trim() || undefined,
    watchlists: tickedWatchlists(form),
    false_alarm_rate: given.rate / 100,
    rotation: Number(given.rotation),
    smallest_face: Number(given.smallest_face),
    region: Object.keys(SIDES).every((side) => region[side] === WHOLE[side]) ? undefined : region,
  };
}

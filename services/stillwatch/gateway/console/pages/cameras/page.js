// The cameras, each with its health and a current picture.

import { button, fill, h } from "../../parts/dom.js";
import { field, filters, input, select, values } from "../../parts/forms.js";
import { paged, repeat } from "../../parts/loading.js";
import { attempt, empty, heading, problem } from "../../parts/notices.js";
import { counted } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { may } from "../../site/session.js";
import { cameraCard, needsAttention } from "./card.js";
import { editCamera } from "./form.js";

const PAGE_SIZE = 24;
const HEALTH_SECONDS = 3;

export function camerasPage(query, signal) {
  const [failure, summary] = [h("div"), h("small")];
  let cards = new Map();

  async function read(own) {
    const { cameras } = await call("CameraService/ListCameras", {}, own);
    fill(
      summary,
      cameras.length > 0 &&
        `${counted(cameras.length, "camera")}, ${cameras.filter(needsAttention).length || "none"} in need of attention`,
    );
    return cameras;
  }
  const form = filters(
    () => pages.restart(),
    field("Camera id", input("search", query.search, { type: "search" })),
    field(
      "Show",
      select(
        "show",
        [
          ["", "All"],
          ["unwell", "In need of attention"],
        ],
        query.show,
      ),
    ),
  );
  const pages = paged(signal, async (token, own) => {
    const [all, { search, show }, start] = [await read(own), values(form), Number(token)];
    const found = all.filter(
      (each) =>
        each.camera_id.toLowerCase().includes(search.trim().toLowerCase()) &&
        (!show || needsAttention(each)),
    );
    cards = new Map(
      found
        .slice(start, start + PAGE_SIZE)
        .map((each) => [
          each.camera_id,
          cameraCard(each, { failure, changed: pages.restart, signal: own }),
        ]),
    );
    if (!all.length)
      return [
        empty(
          "No cameras yet",
          may("admin")
            ? "Add one by its stream's address, and it is screened from then on."
            : "An admin can add one.",
        ),
      ];
    if (!found.length) return [empty("No cameras match these filters")];
    return [
      h("div", { class: "cameras" }, [...cards.values()]),
      found.length > start + PAGE_SIZE && String(start + PAGE_SIZE),
    ];
  });

  const stale = h("div");
  repeat(HEALTH_SECONDS, signal, async () => {
    if (!cards.size) return;
    try {
      const current = new Map((await read(signal)).map((each) => [each.camera_id, each]));
      for (const [id, card] of cards) card.show(current.get(id));
      fill(stale);
    } catch (error) {
      for (const card of cards.values()) card.showUnknown();
      if (!stale.firstChild) fill(stale, problem(error));
    }
  });
  const add = button(
    "Add a camera",
    attempt(failure, () => editCamera(null, pages.restart)),
    { class: "primary" },
  );
  return [heading("Cameras", summary, may("admin") && add), form, stale, failure, pages];
}

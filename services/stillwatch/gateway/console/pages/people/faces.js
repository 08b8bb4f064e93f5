// The faces that a person is recognized by, and where each came from.

import { link } from "../../parts/address.js";
import { ask } from "../../parts/dialog.js";
import { badge, button, h } from "../../parts/dom.js";
import { face } from "../../parts/face.js";
import { loaded } from "../../parts/loading.js";
import { placeOf, timeOf } from "../../parts/matches.js";
import { briefTime, nameOf } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { forgetPictures } from "../../site/pictures.js";
import { may } from "../../site/session.js";

const LEARNED = "FACE_SOURCE_CONFIRMED_ALERT";
const DIGEST_CHARACTERS = 12;

export function faceTiles(person, faces, changed, signal) {
  if (!faces.length) return h("small", {}, "None.");
  const tile = (each, index) =>
    h(
      "figure",
      {},
      face(async () => each.picture, `Face ${index + 1}`),
      h(
        "figcaption",
        {},
        origin(each),
        each.alert_id && alertLink(each.alert_id, signal),
        may("operator") &&
          button("Remove", () => remove(each), { "aria-label": `Remove face ${index + 1}` }),
      ),
    );

  function remove(unwanted) {
    const isLast = !faces.some(
      (each) => each !== unwanted && each.source !== LEARNED && !each.averaged,
    );
    ask({
      title: "Remove this face?",
      body: h(
        "div",
        { class: "who" },
        face(async () => unwanted.picture, "The face to remove", { size: "medium" }),
        h(
          "p",
          {},
          "It is erased, and ",
          nameOf(person),
          isLast
            ? " will not be watched until a photo is added, since it is their last enrolled face."
            : " is no longer recognized by it.",
        ),
      ),
      action: "Remove",
      danger: true,
      async work() {
        const request = { person_id: person.person_id, face_id: unwanted.face_id };
        await call("EnrollmentService/RemoveFace", request);
        forgetPictures();
        changed();
      },
    });
  }
  return h("div", { class: "tiles" }, faces.map(tile));
}

function origin({ source, averaged, file_digest }) {
  if (source === LEARNED)
    return [
      badge("Learned", "good"),
      h("small", {}, "From a confirmed alert. It goes when that is undone or expires."),
    ];
  if (source === "FACE_SOURCE_ALERT") return h("strong", {}, "Added from an alert");
  return [
    h("strong", {}, averaged ? "Mean of a video's frames" : "From a photo or video"),
    file_digest &&
      h("small", { title: file_digest }, `SHA-256 ${file_digest.slice(0, DIGEST_CHARACTERS)}`),
  ];
}

function alertLink(alert_id, signal) {
  return loaded(signal, async (own) => {
    try {
      const { alert } = await call("AlertService/GetAlert", { alert_id }, own);
      const href = link("alerts", {
        show: "all",
        person: alert.person_id,
        open: alert.sighting_id,
      });
      return h("small", {}, h("a", { href }, placeOf(alert), ", ", briefTime(timeOf(alert))));
    } catch (error) {
      if (error.code !== "NOT_FOUND") throw error;
      return h("small", {}, "That alert has expired.");
    }
  });
}

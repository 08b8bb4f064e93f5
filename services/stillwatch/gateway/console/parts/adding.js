// What the console says about a further face, and the dialog that adds an alert's face.

import { call } from "../site/api.js";
import { capturedFace, enrolledFace } from "../site/pictures.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { face } from "./face.js";
import { notice, toast } from "./notices.js";
import { nameOf, sentence } from "./words.js";

export const INDISTINCT =
  "Faces of this kind, such as infants', are too alike to tell apart, so this person will mostly be missed.";
export const FORCING_RISK =
  "If it shows someone else, that stranger will be taken for this person, who may then be missed.";

export const isUnlike = (failure) => failure.remedy === "force";
export const isAmbiguous = (failure) => failure.remedy === "face_at";

/** The message, without its closing advice on the remedy, for which the console has a button. */
export function refusalWords({ message, remedy }) {
  return sentence(remedy ? message.replace(/; [^;]*$/, "") : message);
}

export function captioned(caption, source) {
  return h("figure", {}, face(source, caption, { urgent: true }), h("figcaption", {}, caption));
}

/** A face that is refused as unlike the person is forced only through a second dialog. */
export function addAlertFace(alert, added = undefined, refusal = undefined) {
  ask({
    title: ["Add this face to ", nameOf(alert), refusal ? " anyway?" : "?"],
    body: [
      h(
        "div",
        { class: "tiles" },
        captioned("Enrolled still", () => enrolledFace(alert.person_id)),
        captioned("Face to add", () => capturedFace(alert.alert_id)),
      ),
      refusal
        ? notice("warning", `${refusalWords(refusal)} ${FORCING_RISK}`)
        : h("p", {}, "They will be recognized by it too. It stays after the alert has expired."),
    ],
    action: refusal ? "Add anyway" : "Add face",
    danger: Boolean(refusal),
    async work() {
      const request = { alert_id: alert.alert_id, force: Boolean(refusal) };
      try {
        const { enrollment } = await call("EnrollmentService/AddAlertFace", request);
        const unchanged = enrollment.outcome === "OUTCOME_UNCHANGED";
        toast(
          unchanged ? "They have this face already." : "The face has been added.",
          enrollment.indistinct ? ` ${INDISTINCT}` : "",
        );
        added?.();
      } catch (error) {
        if (!isUnlike(error)) throw error;
        addAlertFace(alert, added, error);
      }
    },
  });
}

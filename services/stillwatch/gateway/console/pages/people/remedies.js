// What a user can do about a refused file: choose a face, force it, or give another id.

import { captioned, FORCING_RISK, isAmbiguous, isUnlike } from "../../parts/adding.js";
import { link } from "../../parts/address.js";
import { ask } from "../../parts/dialog.js";
import { button, h } from "../../parts/dom.js";
import { field, input, values } from "../../parts/forms.js";
import { attempt, notice } from "../../parts/notices.js";
import { enrolledFace } from "../../site/pictures.js";
import { chosenPoint, faceChoices, facesIn } from "./choosing.js";

/** `resend` enrolls entries again. Nothing is offered where only a better file would help. */
export function remedy(entry, failure, resend, signal) {
  const trouble = h("div");
  const offer = (label, open) =>
    button(
      label,
      attempt(trouble, () => open(entry, resend, signal)),
    );
  const holder = link("person", { id: entry.group.person_id });
  const offered =
    failure.code === "ALREADY_EXISTS"
      ? [offer("Use another id…", changeId), h("a", { href: holder }, "See who has it")]
      : isUnlike(failure)
        ? offer("Add anyway…", force)
        : isAmbiguous(failure) && offer("Choose a face…", chooseFace);
  return offered && [h("div", { class: "row remedy" }, offered), trouble];
}

function changeId({ group }, resend) {
  ask({
    title: "Enroll under another id",
    body: field("Person id", input("person_id", group.person_id, { required: true })),
    action: "Enroll",
    work(form) {
      Object.assign(group, { person_id: values(form).person_id, accepted: false });
      return resend(group.entries);
    },
  });
}

async function chooseFace(entry, resend, signal) {
  ask({
    title: h("bdi", {}, entry.origin),
    body: faceChoices(await facesIn(entry.file, signal)),
    action: "Enroll",
    work: (form) => resend([Object.assign(entry, { face_at: chosenPoint(form) })]),
  });
}

async function force(entry, resend, signal) {
  const { person_id } = entry.group;
  const faces = await facesIn(entry.file, signal);
  ask({
    title: ["Add ", h("bdi", {}, entry.origin), " to ", h("bdi", {}, person_id), " anyway?"],
    body: [
      h(
        "div",
        { class: "tiles" },
        captioned("Enrolled still", () => enrolledFace(person_id)),
        faces.length === 1 && captioned("Face to add", async () => faces[0].picture),
      ),
      faces.length > 1 && faceChoices(faces, entry.face_at),
      notice("warning", FORCING_RISK),
    ],
    action: "Add anyway",
    danger: true,
    work: (form) => resend([Object.assign(entry, { face_at: chosenPoint(form) })], true),
  });
}

// Choosing one of a photo's faces.

import { h } from "../../parts/dom.js";
import { face } from "../../parts/face.js";
import { isVideo, photoBytes } from "../../parts/files.js";
import { sentence } from "../../parts/words.js";
import { call } from "../../site/api.js";

/** A photo's faces, from left to right. A video gives an empty list. */
export async function facesIn(file, signal) {
  if (isVideo(file)) return [];
  const request = { photo: await photoBytes(file) };
  return (await call("EnrollmentService/DetectFaces", request, signal)).faces;
}

/** The radio buttons that `chosenPoint` reads. */
export function faceChoices(faces, chosen = undefined) {
  function choice({ box, picture, problem }, index) {
    const center = { x: Math.round(box.x + box.width / 2), y: Math.round(box.y + box.height / 2) };
    const value = JSON.stringify(center);
    const radio = h("input", {
      type: "radio",
      name: "face_at",
      value,
      required: true,
      disabled: Boolean(problem),
      checked: value === JSON.stringify(chosen),
    });
    return h(
      "label",
      {},
      face(async () => picture, "", { urgent: true }),
      h("span", { class: "tick" }, radio, `Face ${index + 1}`),
      problem && h("small", {}, sentence(problem)),
    );
  }
  return h(
    "fieldset",
    {},
    h("legend", {}, "Which face is theirs?"),
    h("div", { class: "choices" }, faces.map(choice)),
  );
}

export const chosenPoint = (form) => JSON.parse(new FormData(form).get("face_at")) ?? undefined;

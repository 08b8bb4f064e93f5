// A photo's faces: boxed and numbered on the picture, with what was decided about each.

import { badge, h } from "../../parts/dom.js";
import { face } from "../../parts/face.js";
import { photoBytes, pictureOf } from "../../parts/files.js";
import { odds, strength } from "../../parts/matches.js";
import { counted, listed, personLink } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { enrolledFace } from "../../site/pictures.js";

export async function searchPhoto(file, scope, place, signal) {
  const status = h("p", { role: "status" }, "Searching…");
  place.append(status);
  let faces;
  try {
    ({ faces } = await call(
      "RecognitionService/Identify",
      { photo: await photoBytes(file), scope },
      signal,
    ));
  } catch (error) {
    status.remove();
    throw error;
  }
  const matched = faces.filter((each) => each.match).length;
  status.textContent = faces.length
    ? `${counted(faces.length, "face")}, ${matched || "none"} like a listed person.`
    : "No face was found.";
  place.append(
    h(
      "div",
      { class: "found" },
      await boxed(file, faces),
      h("ol", { class: "findings" }, faces.map(finding)),
    ),
  );
  place.scrollIntoView({ block: "nearest" });
}

async function boxed(file, faces) {
  const image = await pictureOf(file, "The photo, with each face boxed");
  if (!image)
    return h(
      "small",
      {},
      "This browser cannot show this kind of photo. Its faces are listed largest first.",
    );
  // The browser turns the photo upright as the site does, so both count the same pixels.
  const [across, down] = [100 / image.naturalWidth, 100 / image.naturalHeight];
  const boxes = faces.map(({ box, match }, index) => {
    const drawn = h("span", { class: match ? "box matched" : "box" }, h("b", {}, index + 1));
    Object.assign(drawn.style, {
      left: `${box.x * across}%`,
      top: `${box.y * down}%`,
      width: `${box.width * across}%`,
      height: `${box.height * down}%`,
    });
    return drawn;
  });
  return h("div", { class: "boxed" }, image, boxes);
}

function finding({ verdict, match, close_matches, suppressed_person_ids }, index) {
  const mark = h("b", { class: match ? "mark matched" : "mark" }, index + 1);
  if (!match) {
    const held = suppressed_person_ids.map((person_id) => personLink({ person_id }));
    return h(
      "li",
      {},
      mark,
      h(
        "div",
        {},
        badge(
          verdict === "VERDICT_TOO_POOR"
            ? "Too small, blurred or turned away to judge"
            : "No match",
        ),
        held.length > 0 &&
          h(
            "p",
            { class: "caution" },
            "Resembles ",
            listed(held),
            ", but is more like a face that was rejected as them.",
          ),
      ),
    );
  }
  return h(
    "li",
    {},
    mark,
    face(() => enrolledFace(match.person_id), "Enrolled still", { size: "medium" }),
    h(
      "div",
      {},
      h("p", {}, "Resembles ", personLink(match)),
      strength(match),
      h("small", {}, odds(match)),
      close_matches.length > 0 &&
        h(
          "p",
          { class: "caution" },
          "Too close to tell apart from ",
          listed(close_matches.map(personLink)),
          ".",
        ),
    ),
  );
}

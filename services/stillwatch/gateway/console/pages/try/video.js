// A video's screening: its progress, each alert as it is raised, and the summary.

import { link } from "../../parts/address.js";
import { button, fill, h } from "../../parts/dom.js";
import { face } from "../../parts/face.js";
import { strength } from "../../parts/matches.js";
import { notice } from "../../parts/notices.js";
import { counted, minutes, number, personLink, sentence } from "../../parts/words.js";
import { upload } from "../../site/api.js";
import { capturedFace, enrolledFace } from "../../site/pictures.js";

export async function screenVideo(file, scope, place, signal) {
  const stopping = new AbortController();
  const progress = h("progress", { "aria-label": "Frames screened" });
  const status = h("div", { class: "stack", role: "status" }, "Sending the video…");
  const running = h(
    "div",
    { class: "line" },
    progress,
    button("Stop", () => stopping.abort()),
  );
  const alerts = h("ol", { class: "findings" });
  place.append(status, running, alerts);
  let outcome = notice(
    "warning",
    "The screening stopped early, so the rest of the video was not searched.",
  );
  try {
    const header = { source: file.name, scope };
    for await (const event of upload(
      "RecognitionService/Screen",
      { header },
      file,
      AbortSignal.any([signal, stopping.signal]),
    )) {
      if (status.textContent !== "Screening…") fill(status, "Screening…");
      if (event.progress?.frames)
        Object.assign(progress, { max: event.progress.frames, value: event.progress.frame });
      if (event.alert) alerts.append(finding(event.alert));
      if (event.summary) outcome = summary(event.summary);
    }
  } catch (error) {
    if (status.textContent !== "Screening…" && error.name !== "AbortError") outcome = null;
    throw error;
  } finally {
    running.remove();
    fill(status, outcome);
  }
}

function finding(alert) {
  return h(
    "li",
    {},
    h(
      "span",
      { class: "pair" },
      face(() => enrolledFace(alert.person_id), "Enrolled still", { size: "medium" }),
      face(() => capturedFace(alert.alert_id), "Captured face", { size: "medium" }),
    ),
    h(
      "div",
      {},
      h("p", {}, "Resembles ", personLink(alert), ` at ${minutes(alert.seconds)}`),
      strength(alert),
      h(
        "p",
        {},
        h("a", { href: link("alerts", { show: "all", open: alert.sighting_id }) }, "Review"),
      ),
    ),
  );
}

function summary({ alerts, tracks, matched, unknown, too_poor, people_listed, damage }) {
  const faces = `${counted(tracks, "face")} passed: ${number(matched)} matched, ${number(unknown)} unknown, ${number(too_poor)} too poor to judge.`;
  return [
    h("p", {}, h("strong", {}, `${counted(alerts, "alert")}.`), ` ${faces}`),
    !people_listed && notice("warning", "Nobody is listed, so nobody could match."),
    damage && notice("warning", `Part of the video was not screened. ${sentence(damage)}`),
  ];
}

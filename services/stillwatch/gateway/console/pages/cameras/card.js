// One camera's picture, health and controls.

import { link } from "../../parts/address.js";
import { ask } from "../../parts/dialog.js";
import { badge, button, facts, fill, h } from "../../parts/dom.js";
import { attempt, notice } from "../../parts/notices.js";
import { clock, number, percent, sentence, time } from "../../parts/words.js";
import { call } from "../../site/api.js";
import { enqueue, jpeg } from "../../site/pictures.js";
import { may } from "../../site/session.js";
import { editCamera } from "./form.js";

const WATCHING = "CAMERA_STATE_WATCHING";
const STATES = {
  [WATCHING]: ["Watching", "good"],
  CAMERA_STATE_CONNECTING: ["Connecting", "warning"],
  CAMERA_STATE_WAITING: ["Waiting for an extractor", "warning"],
  CAMERA_STATE_FAILING: ["Failing", "bad"],
  CAMERA_STATE_SETTINGS_ONLY: ["No stream", ""],
};

export const needsAttention = ({ status }) =>
  Boolean(status.problem) || ![WATCHING, "CAMERA_STATE_SETTINGS_ONLY"].includes(status.state);

/** The card's `show` takes the camera as it now is, or nothing once it has been removed. */
export function cameraCard(first, { failure, changed, signal }) {
  const { camera_id } = first;
  let camera = first;
  let [inView, asked] = [false, false];
  const [state, health, caption] = [h("span"), h("div", { class: "stack" }), h("small")];
  const screen = h("div", { class: "screen" });
  const refresh = button("New picture", takePicture, {
    "aria-label": `New picture from ${camera_id}`,
  });

  // Each picture adds an audit entry and runs the detector, so fetch one only when it can be seen.
  async function takePicture() {
    asked = true;
    if (!screen.querySelector("img")) fill(screen, "Taking a picture…");
    try {
      const taken = await enqueue(() =>
        call("CameraService/GetCameraPicture", { camera_id }, signal),
      );
      fill(screen, h("img", { src: jpeg(taken.picture), alt: `View from ${camera_id}` }));
      fill(
        caption,
        `Taken at ${clock(new Date())}. `,
        taken.problem ? `All faces are blurred: ${taken.problem}.` : "Unlisted faces are blurred.",
      );
    } catch (error) {
      fill(screen, sentence(error.message));
      fill(caption);
    }
  }
  const pictureIfDue = () => inView && !asked && camera?.status.state === WATCHING && takePicture();

  function remove() {
    ask({
      title: `Remove ${camera_id}?`,
      body: h("p", {}, "It is no longer screened. Its alerts stay."),
      action: "Remove",
      danger: true,
      async work() {
        await call("CameraService/RemoveCamera", { camera_id });
        changed();
      },
    });
  }
  const controls = h(
    "div",
    { class: "row" },
    refresh,
    may("admin") && [
      button(
        "Change",
        attempt(failure, () => editCamera(camera, changed)),
        { "aria-label": `Change ${camera_id}` },
      ),
      button("Remove", remove, { class: "danger", "aria-label": `Remove ${camera_id}` }),
    ],
  );
  const card = h(
    "article",
    { class: "card stack camera", "aria-label": camera_id },
    h(
      "div",
      { class: "line" },
      h(
        "h2",
        {},
        h(
          "a",
          { href: link("alerts", { camera: camera_id, show: "all" }), title: "Its alerts" },
          camera_id,
        ),
      ),
      state,
    ),
    h("figure", {}, screen, caption),
    health,
    controls,
  );

  card.show = (current) => {
    camera = current;
    const watching = camera?.status.state === WATCHING;
    fill(state, camera ? badge(...STATES[camera.status.state]) : badge("Removed"));
    fill(health, camera && describe(camera));
    [refresh.hidden, controls.hidden] = [!watching, !camera];
    card.classList.toggle("dark", !watching);
    if (!watching) {
      asked = false;
      fill(screen, "No picture");
      fill(caption);
    }
    pictureIfDue();
  };
  card.showUnknown = () => fill(state, badge("Unknown", "warning"));
  const looking = new IntersectionObserver((entries) => {
    inView = entries.at(-1).isIntersecting;
    pictureIfDue();
  });
  looking.observe(screen);
  signal.addEventListener("abort", () => looking.disconnect());
  card.show(first);
  return card;
}

function describe({ source, watchlists, false_alarm_rate, status }) {
  const watching = status.state === WATCHING;
  return [
    status.problem && notice(watching ? "warning" : "bad", sentence(status.problem)),
    facts([
      ["Source", source],
      ["Searches", watchlists.join(", ") || "Everyone"],
      ["False alarms", false_alarm_rate > 0 && `At most ${percent(false_alarm_rate)}`],
      [
        "Stream",
        watching &&
          `${status.width} × ${status.height}, ${status.idle ? "nothing moving" : `${number(status.frame_rate)} frames a second`}`,
      ],
      ["Delay", watching && `${number(status.lag_seconds)} s`],
      [
        "Usable faces",
        status.usable_share !== undefined && `${percent(status.usable_share)} of recent passers-by`,
      ],
      ["Last frame", !watching && time(status.last_frame_time)],
      ["Last face", time(status.last_face_time)],
      ["Reconnects", status.reconnects > 0 && number(status.reconnects)],
      ["Faces lost", status.lost_faces > 0 && number(status.lost_faces)],
    ]),
  ];
}

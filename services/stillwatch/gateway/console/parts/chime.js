// A soft tone for a new alert, for guards who ask for it.

import { wantsSound } from "./preferences.js";

const APART_SECONDS = 3;
let audio;
let last = 0;

export function chime() {
  if (!wantsSound() || Date.now() - last < 1000 * APART_SECONDS) return;
  last = Date.now();
  audio ??= new AudioContext();
  // Browsers keep a page silent until it has had a click or a key.
  if (audio.state === "suspended") audio.resume();
  const tone = new OscillatorNode(audio, { frequency: 784 });
  const volume = new GainNode(audio);
  volume.gain
    .setValueAtTime(0.2, audio.currentTime)
    .exponentialRampToValueAtTime(0.001, audio.currentTime + 0.8);
  tone.connect(volume).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + 0.8);
}

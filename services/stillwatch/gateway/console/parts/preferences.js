// This browser's own choices: the theme, and whether an alert sounds.

import { checkbox, field, select } from "./forms.js";

export const wantsSound = () => localStorage.getItem("sound") === "true";

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
}

export function preferences() {
  const themes = [
    ["", "As the system"],
    ["light", "Light"],
    ["dark", "Dark"],
  ];
  const theme = select("theme", themes, localStorage.getItem("theme") ?? "");
  theme.onchange = () => {
    localStorage.setItem("theme", theme.value);
    applyTheme();
  };
  const onchange = (event) => localStorage.setItem("sound", event.target.checked);
  return [
    field("Theme", theme),
    checkbox("Chime at a new alert", { checked: wantsSound(), onchange }),
  ];
}

// Signs in, then draws the frame and the page that the address names.

import { showFrame } from "./frame.js";
import { signIn } from "./pages/sign-in.js";
import { applyTheme } from "./parts/preferences.js";
import { startWatching } from "./site/watch.js";

applyTheme();
// A file dropped beside its target would replace the console with the file.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());

await signIn();
showFrame();
startWatching();

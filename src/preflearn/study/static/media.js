// Loads a question's pictures and players. Both sides appear at once, so that neither gets a head
// start, and neither can be chosen until then.

import { element } from "./page.js";

const SLOW_AFTER = 1500;
const RETRY_AFTER = 4000;
const SLOW = "This is taking a while to load.";
const FAILED = "Part of this question could not be loaded. Try again, or skip it.";

const stage = element("stage");
const loaded = new WeakSet();
const missing = () => [...stage.querySelectorAll("img, audio, video")].filter((m) => !loaded.has(m));
let timer, onLoaded;

export const isLoaded = () => missing().length === 0;

// Follows the media that are now on the stage, and calls `whenLoaded` once all can be shown.
export function loadMedia(whenLoaded) {
  onLoaded = whenLoaded;
  report(null);
  schedule(() => report(SLOW), SLOW_AFTER);
  update();
}

function schedule(action, delay) {
  clearTimeout(timer);
  timer = setTimeout(action, delay);
}

function report(problem) {
  element("loading-problem").textContent = problem ?? "";
  element("loading").hidden = !problem;
}

function update() {
  stage.classList.toggle("loading", !isLoaded());
  for (const button of element("choices").children) button.disabled = !isLoaded();
  if (!isLoaded()) return;
  clearTimeout(timer);
  report(null);
  onLoaded();
}

function retry() {
  for (const medium of missing()) {
    // Under a new address, the browser does not wait for the request that hung.
    const url = new URL(medium.src);
    url.searchParams.set("try", Date.now());
    medium.src = url;
  }
}

// These events do not bubble, so they are caught on their way down.
const listen = (type, react) => stage.addEventListener(type, (event) => react(event.target), true);

for (const type of ["load", "loadedmetadata"]) {
  listen(type, (medium) => {
    loaded.add(medium);
    update();
  });
}

listen("error", (medium) => {
  loaded.delete(medium);
  pauseAllBut(null);
  update();
  report(FAILED);
  schedule(retry, RETRY_AFTER);
});

function pauseAllBut(playing) {
  for (const player of stage.querySelectorAll("audio, video")) {
    if (player !== playing) player.pause();
  }
}

listen("play", pauseAllBut);
element("retry").addEventListener("click", retry);

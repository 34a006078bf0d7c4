// Turns clicks, taps and keys into answers, and ignores those that are part of reading.

import { isReading } from "./cards.js";

const KEYS = { 1: "left", 2: "right", t: "tie", "=": "tie", s: "skip", u: "undo", backspace: "undo" };
const ARROWS = { arrowleft: "left", arrowright: "right", arrowdown: "tie" };
// A pointer that has moved more pixels than this was scrolling or selecting.
const STILL = 8;

function commandOf(event) {
  const key = event.key.toLowerCase();
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input")) return null;
  // Where there is something to read or play, the arrows scroll, select and seek.
  const scrolls = key === "arrowdown" && document.documentElement.scrollHeight > innerHeight;
  return KEYS[key] ?? (isReading() || scrolls || event.shiftKey ? null : ARROWS[key]);
}

// Calls `obey` with "left", "right", "tie", "skip" or "undo".
export function onCommand(obey) {
  let down, moved = false, obeyed = false;
  document.addEventListener("pointerdown", (event) => { down = event; });
  document.addEventListener("pointerup", (event) => {
    moved = Math.hypot(event.clientX - down?.clientX, event.clientY - down?.clientY) > STILL;
  });

  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-answer]");
    const dragged = event.detail > 0 && moved;
    const doubled = event.detail > 1 && obeyed;
    obeyed = Boolean(button) && !dragged && !doubled;
    // Left in focus, the button would be pressed again by a Space that was meant to scroll.
    button?.blur();
    if (obeyed) obey(button.dataset.answer);
  });

  document.addEventListener("keydown", (event) => {
    const command = event.key && commandOf(event);
    if (!command) return;
    event.preventDefault();
    if (!event.repeat) obey(command);
  });
}

// The judges' page: joining, and the round of question, answer and undo.

import { call } from "./api.js";
import { showCards } from "./cards.js";
import { onCommand } from "./controls.js";
import { keyOf, knownNames, lastKey, newKey, remember } from "./identity.js";
import { isLoaded, loadMedia } from "./media.js";
import { element, notify, sleep } from "./page.js";

// Long enough to see which card was chosen, and for a double tap not to answer the next question.
const LEAST_PAUSE = 300;
// The last answer puts Undo where a second tap may land.
const PAUSE_BEFORE_LAST_UNDO = 1500;

const invited = new URLSearchParams(location.search).get("judge")?.trim();
let key = null;
let screen = null;
let shownAt = null;
// The call that is under way, and whether the judge has meanwhile asked to undo its answer.
let sending = null;
let undoNext = false;

function markBusy() {
  if (sending || !isLoaded()) document.body.setAttribute("aria-busy", "true");
  else document.body.removeAttribute("aria-busy");
}

async function send(name, fields = {}, button = null) {
  sending = name;
  markBusy();
  button?.classList.add("chosen");
  const [reply] = await Promise.all([call(name, { key, ...fields }), sleep(button ? LEAST_PAUSE : 0)]);
  button?.classList.remove("chosen");
  const undoes = undoNext && !reply.error && !reply.notice;
  [sending, undoNext] = [null, false];
  if (undoes) return send("undo", { question: reply.last }, element("undo"));
  if (reply.stranger) welcome();
  else if (!reply.error) show(reply);
  if (!reply.stranger) notify(reply.error ?? reply.notice);
  markBusy();
}

function obey(command) {
  if (!screen) return;
  if (command === "undo") return undo();
  const button = document.querySelector(`#asking [data-answer="${command}"]`);
  if (sending || !button || screen.question === null || !(isLoaded() || command === "skip")) return;
  element("undo").disabled = false;
  const seconds = shownAt === null ? 0 : (performance.now() - shownAt) / 1000;
  send("answer", { question: screen.question, answer: command, seconds }, button);
}

function undo() {
  if (sending === "answer") undoNext = true;
  else if (sending) notify("One answer is being taken back. Undo again once its question is shown.");
  else if (screen.last === null) notify("There is nothing to undo.");
  else send("undo", { question: screen.last }, element("undo"));
}

function reveal(view) {
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== view;
  element("top").hidden = view === "welcome";
  scrollTo(0, 0);
}

function show(reply) {
  [screen, shownAt] = [reply, null];
  remember(screen.judge, key);
  element("judge").textContent = screen.judge;
  element("count").textContent =
    screen.quota ? `${screen.n_votes} of ${screen.quota}` : `${screen.n_votes} answered`;
  element("progress").value = screen.progress;
  element("progress").title = screen.quota ? "" : "How near the study is to a settled result";
  element("settled").hidden = !screen.settled;
  element("undo").disabled = screen.last === null;
  element("undo-last").disabled = true;
  if (screen.question === null) {
    sleep(PAUSE_BEFORE_LAST_UNDO).then(() => {
      if (screen === reply) element("undo-last").disabled = screen.last === null;
    });
  }
  showCards(screen);
  reveal(screen.question === null ? "done" : "asking");
  loadMedia(() => {
    shownAt ??= performance.now();
    markBusy();
  });
}

function welcome() {
  screen = null;
  showCards({ cards: [] });
  notify(null);
  reveal("welcome");
  element("returning").replaceChildren(...knownNames().map((name) => {
    const button = document.createElement("button");
    button.textContent = `Continue as ${name}`;
    button.addEventListener("click", () => join(name));
    return button;
  }));
  element("name").value = invited && !keyOf(invited) ? invited : "";
  if (matchMedia("(hover: hover)").matches) element("name").focus();
}

function join(name) {
  if (sending) return;
  // Another tab may have joined since this one showed the form.
  const joinedMeanwhile = key === null && !name.trim() && !invited ? lastKey() : null;
  key = keyOf(name) ?? joinedMeanwhile ?? newKey();
  remember(name, key);
  document.activeElement.blur();
  send("join", { name });
}

async function start() {
  // A judge of an earlier version of this page is known only by their key, so ask for the name.
  if (invited && lastKey() && knownNames().length === 0) {
    const { judge } = await call("question", { key: lastKey() });
    if (judge) remember(judge, lastKey());
  }
  key = invited ? keyOf(invited) : lastKey();
  if (key) send("question");
  else welcome();
}

onCommand(obey);
element("leave").addEventListener("click", () => sending || welcome());
element("join").addEventListener("submit", (event) => {
  event.preventDefault();
  join(element("name").value);
});
start();

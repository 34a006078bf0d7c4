// Keeps the results up to date in place, so that the owner's scroll position stays.

import { notify, request, sleep } from "./page.js";

const BETWEEN_UPDATES = 5000;
const HUNG = "The server is not answering.";
const DOWN = "The study cannot be reached.";
const PROBLEMS = {
  403: "This link no longer works, as new ones were made. The server prints them as it starts.",
  503: "The study's file cannot be used just now. The server's window says why.",
};
const TIMEOUTS = { slowAfter: 4000, giveUpAfter: 60000, onSlow: () => warn(HUNG) };

let updatedAt = new Date();

function warn(problem) {
  notify(`${problem} These results are from ${updatedAt.toLocaleTimeString()}.`);
}

async function update() {
  const { status, text } = await request("results", {}, TIMEOUTS);
  if (status !== 200) return warn(PROBLEMS[status] ?? DOWN);
  const page = new DOMParser().parseFromString(text, "text/html");
  const [shown, fresh] = [document, page].map((root) => root.querySelector("main"));
  if (!shown.isEqualNode(fresh)) shown.replaceWith(fresh);
  updatedAt = new Date();
  notify(null);
}

for (;;) {
  await sleep(BETWEEN_UPDATES);
  if (document.hidden) continue;
  await update().catch((error) => warn(error.name === "TimeoutError" ? HUNG : DOWN));
}

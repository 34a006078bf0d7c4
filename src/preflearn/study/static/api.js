// Calls to the study. It takes a repeated call as one, so a call is sent until it is acknowledged.

import { notify, request, sleep } from "./page.js";

const TIMEOUTS = {
  slowAfter: 2500,
  giveUpAfter: 15000,
  onSlow: () => notify("The study is slow to answer. Please keep this page open."),
};

export async function call(name, fields) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(fields),
  };
  for (let wait = 300; ; wait = Math.min(2 * wait, 4000)) {
    let problem = "The study cannot be reached.";
    try {
      const { status, text } = await request(`api/${name}`, options, TIMEOUTS);
      const reply = JSON.parse(text);
      if (status < 500) return { ...reply, stranger: status === 401 };
      problem = reply.error ?? problem;
    } catch { /* no connection, or a proxy's error page */ }
    notify(`${problem} Trying again; please keep this page open.`);
    await sleep(wait);
  }
}

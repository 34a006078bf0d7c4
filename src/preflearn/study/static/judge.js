// The judges' page. Users' text enters it only through textContent.

const element = (id) => document.getElementById(id);
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const KEYS = {
  arrowleft: "left", 1: "left", arrowright: "right", 2: "right",
  arrowdown: "tie", t: "tie", "=": "tie", s: "skip", u: "undo", backspace: "undo",
};
// Long enough to see which card was chosen, and for a double tap not to answer the next question.
const LEAST_PAUSE = 300;
const LONGEST_WAIT_FOR_IMAGES = 8000;

const query = new URLSearchParams(location.search);
const slot = `preflearn:${document.body.dataset.study}:${query.get("judge") ?? ""}`;
let key = recall() ?? newKey();
let current = null;
let busy = false;

function newKey() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// A browser may forbid storage. The judge is then known only until the page is closed.
function recall() {
  try { return localStorage.getItem(slot); } catch { return null; }
}

function remember() {
  try { localStorage.setItem(slot, key); } catch { /* see recall */ }
}

function withToken(path) {
  const url = new URL(path, location.href);
  if (query.has("token")) url.searchParams.set("token", query.get("token"));
  return url;
}

function notify(message) {
  element("notice").textContent = message ?? "";
  element("notice").hidden = !message;
}

// The server takes a repeated call as one, so a call is sent until it is acknowledged.
async function call(name, fields) {
  for (let wait = 300; ; wait = Math.min(2 * wait, 4000)) {
    let problem = "The study cannot be reached.";
    try {
      const response = await fetch(withToken(`api/${name}`), {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ key, ...fields }),
        signal: AbortSignal.timeout?.(20000),
      });
      const reply = await response.json();
      if (response.status < 500) return { ...reply, stranger: response.status === 401 };
      problem = reply.error;
    } catch { /* no connection, or a proxy's error page */ }
    notify(`${problem} Trying again; please keep this page open.`);
    await sleep(wait);
  }
}

async function act(name, fields = {}, button = null) {
  if (busy) return;
  busy = true;
  document.body.setAttribute("aria-busy", "true");
  button?.classList.add("chosen");
  const pause = sleep(button ? LEAST_PAUSE : 0);
  const reply = await call(name, fields);
  const images = await Promise.all((reply.cards ?? []).map(loadImage));
  await pause;
  button?.classList.remove("chosen");
  if (reply.stranger) welcome();
  else if (reply.error) notify(reply.error);
  else show(reply, images);
  document.body.removeAttribute("aria-busy");
  busy = false;
}

// Both images appear at once, so that neither gets a head start.
async function loadImage(card) {
  const image = new Image();
  image.hidden = !card.image;
  image.draggable = false;
  if (card.image) {
    image.src = withToken(card.image);
    await Promise.race([image.decode().catch(() => {}), sleep(LONGEST_WAIT_FOR_IMAGES)]);
  }
  return image;
}

function reveal(view) {
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== view;
  element("top").hidden = view === "welcome";
}

function welcome() {
  current = null;
  notify(null);
  reveal("welcome");
  element("name").value = query.get("judge") ?? "";
  if (matchMedia("(hover: hover)").matches) element("name").focus();
}

function show(reply, images) {
  current = reply;
  notify(current.notice);
  reveal(current.question === null ? "done" : "asking");
  element("judge").textContent = current.judge;
  element("count").textContent =
    current.quota ? `${current.n_votes} of ${current.quota}` : `${current.n_votes} answered`;
  element("progress").value = current.progress;
  element("progress").title = current.quota ? "" : "How near the study is to a settled result";
  element("settled").hidden = !current.settled;
  for (const button of document.querySelectorAll(".undo")) button.disabled = current.last === null;

  const cards = element("cards");
  cards.dataset.question = current.question;
  cards.classList.toggle("prose", current.cards.some((card) => card.text?.length > 140));
  current.cards.forEach((card, index) => {
    const button = cards.children[index];
    images[index].alt = card.name ? "" : `Option ${index + 1}`;
    button.querySelector("img").replaceWith(images[index]);
    button.querySelector(".name").textContent = card.name ?? "";
    button.querySelector(".text").textContent = card.text ?? "";
    button.querySelector(".text").scrollTop = 0;
  });
  scrollTo(0, 0);
}

for (const button of document.querySelectorAll("[data-answer]")) {
  button.addEventListener("click", (event) => {
    // A focus ring left by a tap would look like a hint for the next question.
    if (event.detail > 0) button.blur();
    act("answer", { question: current.question, answer: button.dataset.answer }, button);
  });
}

for (const button of document.querySelectorAll(".undo")) {
  button.addEventListener("click", () => act("undo", { question: current.last }, button));
}

element("join").addEventListener("submit", (event) => {
  event.preventDefault();
  remember();
  act("join", { name: element("name").value });
});

element("leave").addEventListener("click", () => {
  if (busy || !confirm("Start afresh as another judge? The answers so far are kept.")) return;
  key = newKey();
  welcome();
});

document.addEventListener("keydown", (event) => {
  if (!current || event.altKey || event.ctrlKey || event.metaKey) return;
  const id = KEYS[event.key.toLowerCase()];
  // Where there is more to read, the down arrow scrolls.
  const scrolls = event.key === "ArrowDown" && document.documentElement.scrollHeight > innerHeight;
  if (event.repeat && !scrolls && (id || event.key === "Enter")) event.preventDefault();
  if (!id || scrolls || event.repeat || (current.question === null && id !== "undo")) return;
  event.preventDefault();
  element(id)?.click();
});

if (recall()) act("question");
else welcome();

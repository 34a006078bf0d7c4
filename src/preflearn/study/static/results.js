// Keeps the results up to date in place, so that the owner's scroll position stays.

const SECONDS_BETWEEN_UPDATES = 5;

async function update() {
  const response = await fetch(location.href);
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const [shown, fresh] = [document, page].map((root) => root.querySelector("main"));
  if (!shown.isEqualNode(fresh)) shown.replaceWith(fresh);
}

for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 1000 * SECONDS_BETWEEN_UPDATES));
  if (document.hidden) continue;
  document.getElementById("notice").hidden = await update().then(() => true, () => false);
}

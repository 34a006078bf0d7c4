// What the judges' page and the results page share.

export const element = (id) => document.getElementById(id);
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export function notify(message) {
  element("notice").textContent = message ?? "";
  element("notice").hidden = !message;
}

// Every request carries the link's token, and says which study this page was made for.
export function address(path) {
  const url = new URL(path, location.href);
  const token = new URLSearchParams(location.search).get("token");
  if (token !== null) url.searchParams.set("token", token);
  url.searchParams.set("study", document.body.dataset.study);
  return url;
}

// Fetches, and calls `onSlow` if the reply is late. If another study answers, the page reloads.
export async function request(path, options, { slowAfter, giveUpAfter, onSlow }) {
  const slow = setTimeout(onSlow, slowAfter);
  try {
    const signal = AbortSignal.timeout?.(giveUpAfter);
    const response = await fetch(address(path), { ...options, signal });
    if (response.status === 410) {
      location.reload();
      await new Promise(() => {});
    }
    return { status: response.status, text: await response.text() };
  } finally {
    clearTimeout(slow);
  }
}

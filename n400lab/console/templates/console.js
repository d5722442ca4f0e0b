const byId = id => document.getElementById(id);
const pause = milliseconds => new Promise(done => setTimeout(done, milliseconds));

// The cookie has the token now, so it can leave the address bar.
if (location.search.includes("token=")) history.replaceState(null, "", location.pathname);

// A double click sends a form once.
document.addEventListener("submit", event => {
  if (Date.now() - (event.target.sent ?? 0) < 1500) event.preventDefault();
  else event.target.sent = Date.now();
});

// While a part of the page is marked data-busy, each part marked data-live follows the server's page.
// A page that is slow to make is asked for seldom, which leaves the processor to the work.
async function follow() {
  let took = 0;
  while (document.querySelector("[data-busy]")) {
    await pause(Math.min(5000, Math.max(500, 10 * took)));
    const began = Date.now(), answer = await fetch(location.href).catch(() => null);
    took = Date.now() - began;
    byId("closed").hidden = Boolean(answer);
    if (answer?.redirected) return location.replace(answer.url);
    if (!answer?.ok) continue;
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    for (const part of document.querySelectorAll("[data-live]")) {
      const next = fresh.getElementById(part.id);
      if (!next || next.isEqualNode(part)) continue;
      part.toggleAttribute("data-busy", next.hasAttribute("data-busy"));
      const hadFocus = part.contains(document.activeElement);
      part.replaceChildren(...next.childNodes);
      if (hadFocus) part.querySelector(".primary")?.focus();
    }
  }
}
follow();

// Updates a page in place for as long as the server marks it as live.
const live = () => document.querySelector("meta[name=live]");
let shown = document.querySelector("main").innerHTML;

// Replacing the page would take away what the reader is typing or selecting.
const busy = () =>
  !getSelection().isCollapsed ||
  [...document.querySelectorAll("main textarea, main input")].some(
    (field) => field === document.activeElement || field.value !== field.defaultValue,
  );

async function update() {
  const response = await fetch(location.href, { headers: { Accept: "text/html" } });
  if (!response.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (busy()) return;
  const main = fresh.querySelector("main");
  if (main.innerHTML !== shown) {
    shown = main.innerHTML;
    const controls = () => [...document.querySelectorAll("main :is(a, button, summary, select)")];
    const folds = () => [...document.querySelectorAll("main [data-fold]")];
    const focused = document.activeElement.outerHTML;
    const open = new Set(folds().filter((fold) => fold.open).map((fold) => fold.dataset.fold));
    document.querySelector("main").replaceWith(main);
    for (const fold of folds()) fold.open = open.has(fold.dataset.fold);
    controls().find((control) => control.outerHTML === focused)?.focus({ preventScroll: true });
  }
  if (document.title !== fresh.title) document.querySelector("#announcer").textContent = document.title = fresh.title;
  if (!fresh.querySelector("meta[name=live]")) live().remove();
}

while (live()) {
  await new Promise((resolve) => setTimeout(resolve, live().content * 1000));
  // A server that is restarting gets asked again.
  await update().catch(() => {});
}

// Keeps #live as the server has it, and with it the report in the frame.

const PAUSE = 2000;
const live = document.querySelector("#live");
const frame = document.querySelector("iframe");
const follow = document.querySelector("#follow");

function openModelsInNetron() {
  frame.contentDocument.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-model]");
    if (!link) return;
    event.preventDefault();
    window.open(`/netron/index.html?url=${encodeURIComponent(link.pathname)}`);
  });
}

/** Resolves when the report is back, so that a slow one is never asked for twice at once. */
async function reloadReport() {
  const { scrollY } = frame.contentWindow;
  const loaded = new Promise((resolve) => frame.addEventListener("load", resolve, { once: true }));
  frame.contentWindow.location.reload();
  await loaded;
  frame.contentWindow.scrollTo(0, scrollY);
}

async function latest() {
  const response = await fetch(location.pathname).catch(() => null); // the server may be stopped, and started again
  const page = response?.ok && new DOMParser().parseFromString(await response.text(), "text/html");
  return (page ? page.querySelector("#live") : live).innerHTML;
}

if (frame) {
  frame.addEventListener("load", openModelsInNetron);
  if (frame.contentDocument.readyState === "complete") openModelsInNetron();
}

for (let reported = live.innerHTML; ; ) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE));
  if (document.hidden) continue;
  const now = await latest();
  if (now !== live.innerHTML) live.innerHTML = now;
  if (follow?.checked && now !== reported) {
    reported = now;
    await reloadReport();
  }
}

// The frame: which view an address means, the keys, and where the focus goes.

const VIEWS = new Map([["", listView], ["document", documentView], ["judge", judgeView], ["verdicts", verdictsView]]);
const [main, search] = ["main", "#search input"].map((selector) => document.querySelector(selector));
// `turn` counts the views asked for, so that a slow answer cannot replace a later one.
const state = { turn: 0, keys: {} };

async function show() {
  const [turn, { view, asked }] = [++state.turn, address()];
  state.keys = {};
  main.setAttribute("aria-busy", "true");
  if (main.dataset.address !== location.hash) search.value = asked.q ?? "";
  try {
    for (let isUnfinished = true; isUnfinished; ) {
      const shown = await (VIEWS.get(view) ?? listView)(asked);
      if (turn !== state.turn) return;
      isUnfinished = shown.isUnfinished;
      // A search's progress must not wipe out what someone is typing.
      if (!(isUnfinished && main.dataset.address === location.hash && main.querySelector("input:focus, select:focus"))) draw(shown);
    }
  } catch (error) {
    if (turn !== state.turn) return;
    // A list stays, so that its faulty condition can be corrected.
    if (view || !main.querySelector(".listing")) draw({ title: "Error", content: el("a", { href: link("") }, "See all documents") });
    main.dataset.address = location.hash;
    showError(error);
  }
  main.removeAttribute("aria-busy");
}

function draw({ title, content, keys = {} }) {
  const { view } = address();
  const tab = (text, name) => el("a", { href: link(name), "aria-current": view === name && "page" }, text);
  const [focused, isNew] = [document.activeElement, main.dataset.address !== location.hash];
  const wasWithin = main.contains(focused) || focused.closest("#tabs");
  document.querySelector("#tabs").replaceChildren(tab("Documents", ""), tab("Judge", "judge"), tab("Verdicts", "verdicts"));
  document.title = `${title} · ${BUILD.project}`;
  main.replaceChildren(el("div", {}, content));
  state.keys = keys;
  main.dataset.address = location.hash;
  const same = wasWithin && focused.name && main.querySelector(`[name="${CSS.escape(focused.name)}"]`);
  if (wasWithin) (same || main).focus({ preventScroll: true });
  if (isNew) scrollTo(0, 0);
  if (isNew) main.querySelector(".text mark.found")?.scrollIntoView({ block: "nearest" });
}

function showError(error) {
  main.querySelector(".notice.fail")?.remove();
  main.prepend(el("p.notice.fail", { role: "alert" }, error.message));
  scrollTo(0, 0);
}

// One at a time: a second key must not judge a document that no one has seen.
async function act(action) {
  if (main.classList.contains("acting")) return;
  main.classList.add("acting");
  try {
    await action();
  } catch (error) {
    showError(error);
  }
  main.classList.remove("acting");
}

addEventListener("keydown", (event) => {
  if (event.target.closest?.("input, select") || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const action = key === "/" ? () => search.select() : state.keys[key];
  if (!action) return;
  event.preventDefault();
  act(action);
});

document.querySelector("#search").addEventListener("submit", (event) => {
  event.preventDefault();
  const q = search.value.trim() || null;
  location.hash = address().view ? link("", { q }) : listLink({ q });
  main.focus();
});

ask("build").then((build) => {
  Object.assign(BUILD, build);
  document.querySelector("#home").textContent = build.pin ? `${build.project} at ${build.pin}` : build.project;
  document.querySelector("#notices").append(
    el("p.notice.newer", {}, "There is a newer build. ", el("button", { click: () => location.reload() }, "Load it")),
    ...[...build.notes, ...(build.is_masked ? [] : ["Personal data is not masked."])].map((text) => el("p.notice", {}, text)));
  addEventListener("hashchange", show);
  return show();
}, showError);

// The frame around every page: the list, the search, the overview, and which page an address means.

const NODES = DATA.nodes;
const BY_NAME = new Map(NODES.map((node) => [node.name, node]));
const INPUTS = ["sources", "seeds"];
const GROUPS = Map.groupBy(NODES.toSorted((one, other) => groupRank(one) - groupRank(other)), (node) => node.group);
const COLORS = ["#2563c9", "#0e9488", "#b7791f", "#7c4dcc", "#c2418f", "#4d8a1f", "#0b87b5", "#8a5a3c"];
const STATE_WORDS = { fail: "failed", warn: "warned", changed: "changed", unbuilt: "not built" };
const [main, list, search] = ["main", "#list", "#search"].map((selector) => document.querySelector(selector));

// Sources come first, then the folders in the order in which their last models are built, then seeds.
function groupRank(node) {
  if (INPUTS.includes(node.group)) return node.group === "sources" ? -1 : NODES.length;
  return NODES.findLastIndex((one) => one.group === node.group);
}

const link = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
const rowCount = (node) => (node.rows === null ? "" : count(node.rows));
const card = (title, beside, ...children) => el("section.card", {}, el("div.title", {}, el("h2", {}, title), beside), children);
const figures = (pairs) => el("div.figures", {}, pairs.map(([name, value]) => el("div.card", {}, el("b", {}, value), el("span.muted", {}, name))));
const notice = (node) => node.notice && prose(node.notice, `div.notice.lines.${node.state}`);

function colorOf({ group }) {
  const folders = [...GROUPS.keys()].filter((name) => !INPUTS.includes(name));
  return INPUTS.includes(group) ? "#7b8696" : COLORS[folders.indexOf(group) % COLORS.length];
}

// Show a description. The only Markdown that is understood is `code`.
function prose(text, tag = "p.prose") {
  return text && el(tag, {}, text.trim().split(/`([^`\n]+)`/).map((piece, at) => (at % 2 ? el("code", {}, piece) : piece)));
}

function table(tag, names, rows) {
  return el(tag, {},
    el("thead", {}, el("tr", {}, names.map((name) => el("th", {}, name)))),
    el("tbody", {}, rows.map((row) => el("tr", {}, row.map((cell) => el("td", {}, cell))))));
}

function relationGraph(nodes, current) {
  const rows = (node) => node.rows !== null && node.kind !== "fitted" && plural(node.rows, "row");
  const detail = (node) => [node.kind, STATE_WORDS[node.state] ?? rows(node)].filter(Boolean).join(" · ");
  return drawGraph(nodes.map((node) => ({
    id: node.name, parents: node.parents, label: node.name, detail: detail(node), title: node.description,
    href: link("model", node.name), color: colorOf(node), classes: [node.state, ...(node === current ? ["current"] : [])],
  })));
}

function troubleNotices() {
  const named = (state, words) => {
    const links = NODES.filter((node) => node.state === state).map((node, at) => [at > 0 && ", ", el("a", { href: link("model", node.name) }, node.name)]);
    return links.length > 0 && el(`div.notice.${state}`, {}, `${words}: `, links);
  };
  const unbuilt = NODES.filter((node) => !node.isBuilt).length;
  const which = unbuilt === NODES.length ? "Nothing is built yet" : `Not built: ${plural(unbuilt, "relation")}`;
  return [
    named("fail", "Failed"), named("warn", "With warnings"), named("changed", "Changed since the last build"),
    unbuilt > 0 && prose(`${which}. Row counts and the results of checks need \`etl build\`, and then \`etl docs generate\` again.`, "div.notice.unbuilt"),
  ];
}

function overviewPage() {
  const kinds = Map.groupBy(NODES.toReversed(), ({ kind }) => (["source", "seed"].includes(kind) ? kind : "model"));
  const checks = NODES.flatMap((node) => node.checks);
  const legend = [...GROUPS].map(([group, [first]]) => el("span.key", { style: `--group:${colorOf(first)}` }, group));
  return [
    el("div", {},
      el("h1", {}, DATA.project),
      el("div.badges.facts", {},
        [...kinds].map(([kind, nodes]) => el("span.badge", {}, plural(nodes.length, kind))),
        checks.length > 0 && el("a.small", { href: link("data-docs") }, "Checks: ", tally(checks))),
      prose(DATA.description)),
    troubleNotices(),
    card("Graph", el("span.badges.small", {}, legend), NODES.length ? relationGraph(NODES) : "This project has no models yet."),
  ];
}

// Return [] if the search matches the node's name, description or vars, else its matching columns, or null if nothing matches.
function found(node) {
  const words = search.value.toLowerCase().split(/[\s.]+/).filter(Boolean);
  const holds = (...texts) => words.every((word) => texts.join(" ").toLowerCase().includes(word));
  const named = node.columns.filter((column) => `${node.name}.${column.name}`.toLowerCase() === words.join("."));
  if (named.length) return named;
  if (holds(node.name, node.path, node.description, Object.keys(node.vars))) return [];
  const columns = node.columns.filter((column) => holds(node.name, column.name, column.description, column.origin?.udfs));
  return columns.length ? columns : null;
}

function showList() {
  const [, current] = address();
  const entry = (node) => found(node) && [
    el(`a.entry.${node.state}`, { href: link("model", node.name), "aria-current": node.name === current && "page" }, node.name),
    found(node).map((column) => el("a.entry.column", { href: link("model", node.name, column.name) }, column.name)),
  ];
  const groups = [...GROUPS].filter(([, nodes]) => nodes.some(found)).map(([group, nodes]) =>
    el("div", {}, el("div.key", { style: `--group:${colorOf(nodes[0])}` }, group), nodes.map(entry)));
  list.replaceChildren(...(groups.length ? groups : [el("p.muted", {}, "Nothing matches.")]));
  const matches = new Set(NODES.filter(found).map((node) => link("model", node.name)));
  for (const node of main.querySelectorAll("a.node")) {
    node.classList.toggle("unmatched", !matches.has(node.hash.split("/").slice(0, 3).join("/")));
  }
}

function address() {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return ["unreadable"];
  }
}

function pageAt([section, name, columnName]) {
  const [node, column] = [BY_NAME.get(name), columnOf(name, columnName)];
  if (!section) return overviewPage();
  if (section === "data-docs" && !name) return dataDocsIndex();
  if (section === "data-docs" && node) return dataDocsPage(node);
  if (section === "model" && node) return column ? columnPage(node, column) : modelPage(node);
  return [el("h1", {}, "No such page"), el("p", {}, "It may have been renamed. ", el("a", { href: link() }, "See the graph."))];
}

function showPage() {
  endSearch();
  const [section, ...names] = address();
  const tab = (label, href, isCurrent) => el("a", { href, "aria-current": isCurrent && "page" }, label);
  document.querySelector("#tabs").replaceChildren(tab("Graph", link(), !section), tab("Data Docs", link("data-docs"), section === "data-docs"));
  document.title = [names.join("."), `${DATA.project} docs`].filter(Boolean).join(" · ");
  main.replaceChildren(el("div", {},
    DATA.sample && el("div.notice", {}, DATA.sample),
    pageAt(address()),
    el("footer.muted.small", {}, `Target ${DATA.target}. Written by ${DATA.made}.`)));
  showList();
  scrollTo(0, 0);
}

function openBestMatch() {
  const [entries, wanted] = [[...list.querySelectorAll("a")], search.value.trim().toLowerCase().split(".").at(-1)];
  const names = entries.map((entry) => entry.textContent.toLowerCase());
  const best = entries[names.indexOf(wanted)] ?? entries[names.findIndex((name) => name.includes(wanted))] ?? entries[0];
  best?.click();
}

// On a narrow screen, the list takes the page's place while the search holds text.
function endSearch() {
  search.value = "";
  search.blur();
  document.body.classList.remove("searching");
  showList();
}

document.querySelector("#home").textContent = DATA.project;
search.addEventListener("input", () => {
  document.body.classList.toggle("searching", search.value.trim() !== "");
  showList();
});
search.addEventListener("keydown", ({ key }) => ({ Enter: openBestMatch, Escape: endSearch })[key]?.());
addEventListener("click", ({ target }) => target.closest("a:not(.skip)") && setTimeout(endSearch));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search) return;
  event.preventDefault();
  search.focus();
});
addEventListener("hashchange", showPage);
showPage();

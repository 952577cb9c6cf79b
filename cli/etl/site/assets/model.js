// The page of a model, seed or source: its neighbours, columns, checks and SQL.

const REJECTED = "__rejected";
const MOST_BOXES = 4;
const columnId = (relation, column) => JSON.stringify([relation, column]);
const ownerOf = (relation) => BY_NAME.get(relation) ?? BY_NAME.get(relation.slice(0, -REJECTED.length));
const columnOf = (relation, name) => BY_NAME.get(relation)?.columns.find((column) => column.name === name);
const sourcesOf = (id) => (columnOf(...JSON.parse(id))?.origin?.sources ?? []).map((source) => columnId(...source));

// This maps each column to the columns that are made from it.
const READERS = new Map();
for (const node of DATA.nodes) {
  for (const column of node.columns) {
    for (const source of column.origin?.sources ?? []) {
      READERS.set(columnId(...source), [...(READERS.get(columnId(...source)) ?? []), [node.name, column.name]]);
    }
  }
}

function columnLink([relation, column]) {
  const href = columnOf(relation, column) ? link("model", relation, column) : link("model", ownerOf(relation).name);
  return el("a.source", { href }, column === null ? relation : [el("span.muted", {}, `${relation}.`), column]);
}

// A copied column without a description takes its original's.
function descriptionOf(column) {
  const { formula, sources } = column.origin ?? {};
  const original = !formula && sources?.length && columnOf(...sources[0]);
  return column.description || (original ? descriptionOf(original) : "");
}

function madeFrom({ origin }) {
  if (!origin) return el("span.muted", {}, "not traced");
  return el("span.badges", {},
    origin.sources.map(columnLink),
    origin.udfs.map((name) => el("code.udf", { title: "A Python UDF" }, `${name}()`)),
    !origin.isWhole ? el("span.muted", {}, "not wholly traced") : !origin.sources.length && el("span.muted", {}, "no parent's column"));
}

function columnsCard(node) {
  const hasLineage = node.code.length > 0 && node.kind !== "fitted";
  const rows = node.columns.map((column) => [
    [el("a.name", { href: link("model", node.name, column.name) }, column.name), prose(descriptionOf(column), "p.muted.small")],
    el("code.type", { title: column.type }, column.type.replace(/^(STRUCT|ENUM|UNION)\(.{20,}\)/s, "$1(…)")),
    ...(hasLineage ? [madeFrom(column)] : []),
  ]);
  const about = node.kind === "fitted" ? "What its trainer reports. The query below selects what it learns from." : "Choose one to follow it through the graph.";
  return card("Columns", null, el("p.muted.small", {}, rows.length ? about : "They are not known yet."),
    rows.length > 0 && table("table.columns", ["Column", "Type", ...(hasLineage ? ["Made from"] : [])], rows));
}

// Make a card whose buttons choose what it shows.
function switcher(title, choices) {
  const place = el("div");
  const buttons = choices.map(([label, make]) => {
    const choose = () => {
      for (const button of buttons) button.setAttribute("aria-pressed", button.textContent === label);
      place.replaceChildren(make());
    };
    return el("button", { click: choose }, label);
  });
  buttons[0].click();
  return card(title, el("span.switch", {}, buttons), place);
}

function neighboursCard(node) {
  const drawn = (names) => () => relationGraph(NODES.filter((one) => names.has(one.name)), node);
  const children = (name) => NODES.filter((one) => one.parents.includes(name)).map((one) => one.name);
  return switcher("Graph", [
    ["Neighbours", drawn(new Set([...node.parents, node.name, ...children(node.name)]))],
    ["Upstream", drawn(reach(node.name, (name) => BY_NAME.get(name).parents))],
    ["Downstream", drawn(reach(node.name, children))],
  ]);
}

function sqlCard(node) {
  const shown = (pieces) => el("pre.sql", {}, pieces.map(([kind, text]) => (kind ? el(`span.${kind}`, {}, text) : text)));
  return switcher("SQL", [
    ["Source", () => shown(node.code)],
    ["Compiled", () => (node.sql.length ? shown(node.sql) : el("p.muted", {}, node.problem))],
  ]);
}

function checksCard(node) {
  const trouble = worstFirst(node.checks.filter(isTrouble), (check) => [check]);
  const onColumn = (check) => ({ ...check, says: check.column ? [{ code: check.column }, " ", ...check.says] : check.says });
  return trouble.length > 0 && card("Checks that did not pass", null, trouble.map(onColumn).map(checkRow));
}

function settingsCard(title, settings) {
  const rows = Object.entries(settings).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, el("code", {}, value))));
  return rows.length > 0 && card(title, null, el("dl.settings", {}, rows));
}

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(bytes) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function modelPage(node) {
  const facts = [node.kind, node.rows !== null && plural(node.rows, "row"), node.bytes > 0 && size(node.bytes)];
  return [
    el("div", {},
      el("div.muted", {}, node.path),
      el("h1", {}, node.name),
      el("div.badges.facts", {},
        facts.filter(Boolean).map((fact) => el("span.badge", {}, fact)),
        node.checks.length > 0 && el("a.small", { href: link("data-docs", node.name) }, "Checks: ", tally(node.checks))),
      prose(node.description)),
    notice(node),
    node.problem && el("div.notice.lines", {}, node.problem),
    checksCard(node),
    neighboursCard(node),
    node.code.length > 0 && sqlCard(node),
    columnsCard(node),
    settingsCard("Config", node.config),
    settingsCard("Vars that it reads", node.vars),
  ];
}

function lineageNode(id, current) {
  const [relation, name] = JSON.parse(id);
  const [owner, column] = [ownerOf(relation), columnOf(relation, name)];
  const formula = column?.origin?.formula;
  return {
    id, owner, parents: sourcesOf(id), color: colorOf(owner), title: formula, classes: id === current ? ["current"] : [],
    label: name ?? relation, detail: name === null ? "fitted" : `${formula ? "computed in " : ""}${relation}`,
    href: column ? link("model", relation, name) : link("model", owner.name),
  };
}

// Thirty signals through five models would be a thicket, so a model's many columns become one box.
function lineageGraph(ids, current) {
  const byOwner = Map.groupBy([...ids].map((id) => lineageNode(id, current)), (node) => node.owner);
  const boxOf = new Map();
  const nodes = NODES.filter((owner) => byOwner.has(owner)).flatMap((owner) => {
    const own = byOwner.get(owner);
    if (own.length <= MOST_BOXES) return own;
    for (const node of own) boxOf.set(node.id, owner.name);
    return {
      ...own[0], id: owner.name, parents: own.flatMap((node) => node.parents), href: link("model", owner.name),
      label: plural(own.length, "column"), detail: owner.name, title: own.map((node) => node.label).join(", "),
    };
  });
  return drawGraph(nodes.map((node) => ({ ...node, parents: [...new Set(node.parents.map((id) => boxOf.get(id) ?? id))] })));
}

function columnPage(node, column) {
  const id = columnId(node.name, column.name);
  const readersOf = (one) => (READERS.get(one) ?? []).map((reader) => columnId(...reader));
  const ways = [["Upstream", sourcesOf], ["Downstream", readersOf]].filter(([, step]) => step(id).length);
  const checks = node.checks.filter((check) => check.column === column.name);
  const facts = [
    ["Type", el("code", {}, column.type)],
    column.origin?.formula && ["Computed as", el("code", {}, column.origin.formula)],
    column.origin && [column.origin.formula ? "Made from" : "Copied from", madeFrom(column)],
    READERS.has(id) && ["Goes into", el("span.badges", {}, READERS.get(id).map(columnLink))],
  ];
  return [
    el("div", {},
      el("div.muted", {}, "A column of ", el("a", { href: link("model", node.name) }, node.name)),
      el("h1", {}, column.name),
      prose(descriptionOf(column))),
    el("section.card", {}, el("dl.about", {}, facts.filter(Boolean).map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]))),
    checks.length > 0 && card("Checks", null, checks.map(checkRow)),
    ways.length > 0 && switcher("Column lineage", ways.map(([name, step]) => [name, () => lineageGraph(reach(id, step), id)])),
  ];
}

// Great Expectations' Data Docs: an index of the relations, and a page of results for each.

const STATUS_WORDS = { pass: "passed", warn: "warned", fail: "failed", error: "could not run", "not run": "not run" };
const STATUS_ORDER = ["fail", "error", "warn", "not run", "pass"];
const isTrouble = (check) => ["fail", "error", "warn"].includes(check.status);
const worst = (checks) => Math.min(...checks.map((check) => STATUS_ORDER.indexOf(check.status)));
const worstFirst = (items, checksOf) => items.toSorted((one, other) => worst(checksOf(one)) - worst(checksOf(other)));
const statusBadge = (status, ...before) =>
  el(`span.badge.${status.replace(" ", "-")}`, {}, [...before, STATUS_WORDS[status]].join(" "));

function tally(checks) {
  const counts = STATUS_ORDER.map((status) => [status, checks.filter((check) => check.status === status).length]);
  return el("span.badges", {}, counts.filter(([, number]) => number).map(([status, number]) => statusBadge(status, number)));
}

// Show the output of Great Expectations' renderer as text, never as markup.
function content(pieces) {
  return pieces.map((piece) => {
    if (typeof piece === "string") return piece;
    if (piece.strong) return el("strong.finding", {}, content(piece.strong));
    if (piece.table) return smallTable(piece.header.map(content), piece.table.map((row) => row.map(content)));
    return el("code", {}, piece.code);
  });
}

const smallTable = (names, rows) => el("div.scroll.values", {}, table("table", names, rows));

function examples({ names, rows }) {
  const shown = (value) => (value === null || value === "" ? el("i.muted", {}, value === null ? "null" : "empty") : el("bdi", {}, value));
  return rows.length > 0 && smallTable(names, rows.map((row) => row.map(shown)));
}

function checkRow(check) {
  const notes = [check.kind !== "expectation" && check.kind, check.place, check.onlyWarns && "only warns", check.sample && `on ${check.sample}`];
  const where = check.where && el("div", {}, "Only where ", el("code", {}, check.where));
  return el(`div.check${isTrouble(check) ? "" : ".quiet"}`, {},
    el("div", {}, statusBadge(check.status)),
    el("div.says", {}, content(check.says), where, prose(check.description), el("div.muted.small", {}, notes.filter(Boolean).join(" · "))),
    el("div.observed", {}, content(check.observed)),
    (check.message || check.examples.rows.length > 0) &&
      el("div.evidence", {}, check.message && el("pre.message", {}, check.message), examples(check.examples)));
}

function checkSections(checks) {
  const heading = (check) => check.column ?? (check.kind === "expectation" ? "Table-Level Expectations" : "Tests");
  const sections = worstFirst([...Map.groupBy(checks, heading)], ([, own]) => own);
  return sections.map(([name, own]) =>
    el(`section.card${own.some(isTrouble) ? "" : ".quiet"}`, {},
      el("h2", {}, name),
      el("div.check.heading", {}, ["Status", "Expectation", "Observed Value"].map((word) => el("div", {}, word))),
      worstFirst(own, (check) => [check]).map(checkRow)));
}

function statistics(checks) {
  const judged = checks.filter((check) => check.status !== "not run").length;
  const passed = checks.filter((check) => check.status === "pass").length;
  const percent = judged ? `${Number(((100 * passed) / judged).toFixed(1))}%` : "–";
  return figures([["Evaluated", judged], ["Successful", passed], ["Unsuccessful", judged - passed], ["Success percent", percent]]);
}

function dataDocsPage(node) {
  const hideQuiet = (event) => event.target.closest("main > div").classList.toggle("trouble-only", event.target.checked);
  return [
    el("div", {},
      el("div.muted", {}, el("a", { href: link("data-docs") }, "Data Docs"), " / Validation results"),
      el("h1", {}, el("a", { href: link("model", node.name) }, node.name))),
    notice(node),
    statistics(node.checks),
    node.checks.some(isTrouble) && el("label", {}, el("input", { type: "checkbox", change: hideQuiet }), " Failed only"),
    checkSections(node.checks),
  ];
}

function dataDocsIndex() {
  const checked = worstFirst(NODES.filter((node) => node.checks.length), (node) => node.checks);
  const rows = checked.map((node) => [el("a", { href: link("data-docs", node.name) }, node.name), tally(node.checks), rowCount(node)]);
  return [
    el("div", {},
      el("h1", {}, "Data Docs"),
      el("p.muted", {}, "Each relation's Great Expectations results and its tests, on its newest data. Personal data in the values is masked.")),
    troubleNotices(),
    statistics(NODES.flatMap((node) => node.checks)),
    el("section.card", {}, rows.length ? table("table.suites", ["Relation", "Results", "Rows"], rows) : "No relation has a check yet."),
  ];
}

// Numbers, tables and examples, as the report and the document browser both show them.

const isNarrow = innerWidth < 640;
const sum = (rows, key) => rows.reduce((total, row) => total + (row[key] || 0), 0);
const signed = (number, format = count) => (number > 0 ? "+" : number < 0 ? "−" : "") + format(Math.abs(number));
const compact = (number) => number.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const figure = (number) => number.toLocaleString("en-US", { maximumSignificantDigits: 4 });
const note = (...text) => el("p.muted", {}, text);
const code = (text) => el("code", {}, text);
const pair = (...panels) => el("div.pair", {}, panels.filter(Boolean).map((panel) => el("div", {}, panel)));

function percent(share) {
  if (share === null || !Number.isFinite(share)) return "–";
  if (share > 0 && share < 0.0005) return "<0.1%";
  return share < 1 && share >= 0.9995 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

// Each column is [heading, what a row shows]. A heading that starts with # marks a column of numbers.
function table(columns, rows, most = 13) {
  if (!rows.length) return note("None.");
  const cell = (tag, heading) => (heading.startsWith("#") ? `${tag}.number` : tag);
  const head = columns.map(([heading]) => el(cell("th", heading), {}, heading.replace("#", "")));
  const body = rows.map((row) => el("tr", {}, columns.map(([heading, show]) => el(cell("td", heading), {}, show(row)))));
  const shown = el("tbody", {}, body.slice(0, most));
  const more = el("button.more", { click: () => (shown.append(...body), more.remove()) }, `Show all ${rows.length}`);
  return el("div.scroll", {}, el("table", {}, el("thead", {}, el("tr", {}, head)), shown), rows.length > most && more);
}

function caption(example, ...first) {
  const labels = [example.id ? `id ${example.id}` : example.doc_id, example.source, example.url].filter(Boolean);
  return el("figcaption", {}, first, el("span", { title: `etl why ${example.doc_id}` }, labels.join(" · ")));
}

function quote(example, ...first) {
  return el("figure", {}, caption(example, first), el("blockquote", { dir: "auto" }, example.text.replace(/\n\s*\n/g, " ¶\n") || "(empty)"));
}

// Each bar has a `height` from 0 to 1, the `edge` at its left as text, whether it `fails`, and its own attributes.
// Only every few edges are labelled, counting from the edge of the bar at the index `labelled`.
function histogram(bars, labelled = 1) {
  const stride = Math.ceil(bars.length / (isNarrow ? 4 : 8));
  return el("div.histogram", { role: "group", "aria-label": "Histogram" }, bars.map(({ height, edge, fails, ...attributes }, at) =>
    el(`${attributes.href ? "a" : "span"}.bar${fails ? ".fails" : ""}`, attributes,
      el("i", { style: `height:${100 * height}%` }), at > 0 && (at - labelled) % stride === 0 && el("small", {}, edge))));
}

// Each option is [value, text].
function choice(label, options, changed, chosen) {
  const select = el("select", { name: label, change: () => changed(options[select.selectedIndex][0]) });
  select.append(...options.map(([value, text]) => el("option", { selected: value === chosen }, text)));
  return el("label", {}, label, select);
}

const piece = ([kind, text]) => (kind === "same" ? text : el(kind === "added" ? "ins" : "del", {}, text));
const hunk = (pieces) => el("div.hunk", { dir: "auto" }, pieces.map(piece));

// Return the setting or condition that gives a rule this threshold. Null means no limit.
function setting(rule, value) {
  // YAML takes 1e-7 for a string.
  const written = String(value).replace(/^(-?\d+)e/, "$1.0e");
  if (rule.var) return `${rule.var}: ${written}`;
  return value === null ? `no limit on ${rule.signal}` : `${rule.signal} ${rule.operator} ${written}`;
}

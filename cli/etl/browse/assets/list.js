// A page of documents, with the counts that narrow it.

const SIGNS = { ge: "≥", gt: ">", le: "≤", lt: "<" };

async function listView(asked) {
  const found = await ask("documents", asked);
  const isSearching = found.searched < 1;
  const heading = `${isSearching ? "At least " : ""}${plural(found.total, "document")}`;
  return {
    title: heading,
    isUnfinished: isSearching,
    content: el("div.listing", {},
      el("details.facets", { open: innerWidth > 860 }, el("summary", {}, "Narrow by stage, rule, source or language"), facets(found)),
      el("div.results", {},
        el("div.title", {}, el("h1", {}, heading), isSearching && el("span.muted", {}, `${percent(found.searched)} searched`), chips(asked, found)),
        el("div.card", {}, listControls(asked), found.trial && trialPanel(asked, found.trial), signalHistogram(asked, found.histogram)),
        found.documents.length > 0 && el("ol.card.hits", {}, found.documents.map(hit)),
        pager(found))),
  };
}

function facets(found) {
  const entry = (name, documents, changes) => documents > 0 &&
    el("a.facet", { href: listLink(changes) }, el("span", { dir: "auto" }, name), el("span.number", {}, count(documents)));
  const group = (name, entries, most = 12) => {
    const [first, rest] = [entries.filter(Boolean).slice(0, most), entries.filter(Boolean).slice(most)];
    return first.length > 0 && el("section", {}, el("h2", {}, name), first,
      rest.length > 0 && el("details", {}, el("summary", {}, `${rest.length} more`), rest));
  };
  const labels = (name, rows) => rows.map((one) => entry(one.label || "(none)", one.documents, { [name]: one.key }));
  return [
    group("Fate", Object.entries(found.fates).map(([fate, documents]) => entry(fate, documents, { fate }))),
    group("Dropped by", found.stages.map((one) => entry(one.model, one.dropped, { dropped_by: one.model }))),
    group("Dropped for", found.rules.map((one) => entry(code(ruleName(one.rule)), one.documents, { dropped_by: one.model, rule: one.rule })), 6),
    group("Changed by", found.stages.map((one) => entry(one.model, one.changed, { changed_by: one.model }))),
    group("Source", labels("source", found.sources)),
    group("Language", labels("language", found.languages), 5),
    group("In the stage", found.stages.map((one) => entry(one.model, one.documents, { stage: one.model }))),
  ];
}

// Make a chip for each condition in force. A click on the chip removes the condition.
function chips(asked, found) {
  const label = (rows, key) => rows.find((one) => one.key === key)?.label || key || "(none)";
  const measured = asked.try ? thresholdOf(asked.try).signal : asked.signal;
  const words = {
    q: (value) => `“${value}”`, where: (value) => value, fate: (value) => value, rule: ruleName,
    stage: (value) => `in ${value}`, dropped_by: (value) => `dropped by ${value}`, changed_by: (value) => `changed by ${value}`,
    source: (value) => `source ${label(found.sources, value)}`, language: (value) => `language ${label(found.languages, value)}`,
    hash: () => "the same source text", side: (value) => `would ${value}`,
    verdict: (value) => ({ none: "not judged", any: "judged" })[value] ?? `judged ${value}`,
    agrees: (value) => (value === "yes" ? "the pipeline agrees" : "the pipeline disagrees"),
    ...Object.fromEntries(Object.entries(SIGNS).map(([name, sign]) => [name, (value) => `${measured} ${sign} ${value}`])),
  };
  return Object.keys(words).filter((name) => name in asked).map((name) =>
    el("a.chip", { href: listLink({ [name]: null }), title: "Remove this condition" }, el("bdi", {}, words[name](asked[name])), " ×"));
}

function listControls(asked) {
  const cleared = { ...RANGE, signal: null, try: null, value: null, side: null };
  const hasValue = Boolean(asked.signal || asked.try);
  const orders = [[null, "at random"], ["nearest", "nearest a threshold"], ...(hasValue ? [["rising", "lowest first"], ["falling", "highest first"]] : [])];
  const thresholds = BUILD.thresholds.map((one) => [one.key, `${one.signal} ${one.operator} ${one.threshold}`]);
  const bound = (text, name, strict) => field(text, { name, type: "number", step: "any", value: asked[name] },
    (value) => narrow({ [name]: value || null, [strict]: null }));
  return el("div.controls", {},
    choice("Signal", [[null, "none"], ...BUILD.signals.toSorted().map((name) => [name, name])],
      (signal) => narrow({ ...cleared, signal, sort: signal && "rising" }), asked.signal),
    hasValue && [bound("from", "ge", "gt"), bound("to", "le", "lt")],
    choice("Order", orders, (sort) => narrow({ sort }), asked.sort),
    !asked.sort && el("button", { name: "draw", click: () => narrow({ draw: Math.random().toString(36).slice(2, 8) }) }, "Draw again"),
    thresholds.length > 0 && choice("Try a threshold", [[null, "none"], ...thresholds], (key) => narrow({ ...cleared, try: key, sort: null }), asked.try),
    field("SQL", { name: "where", value: asked.where, placeholder: "word_count > 100 and url like '%.edu/%'", spellcheck: "false" },
      (where) => narrow({ where: where.trim() || null })));
}

function field(text, attributes, changed) {
  return el(`label.${attributes.name}`, {}, text, el("input", { ...attributes, autocomplete: "off", change: ({ target }) => changed(target.value) }));
}

const thresholdOf = (key) => BUILD.thresholds.find((one) => one.key === key);

function trialPanel(asked, trial) {
  const rule = thresholdOf(asked.try);
  const written = setting(rule, trial.value);
  const side = (name) => el(`a.${name}`, { href: listLink({ ...RANGE, side: name }), "aria-current": asked.side === name }, `${count(trial[name])} would ${name}`);
  const tried = (value) => {
    const isLooser = value === "" || (Number(value) < rule.threshold) === rule.operator.startsWith(">");
    narrow({ ...RANGE, value: value || "null", side: isLooser ? "come" : "go" });
  };
  return el("div.trial", {},
    el("div.controls", {},
      field(code(`${rule.signal} ${rule.operator}`), { name: "value", type: "number", step: "any", value: trial.value, placeholder: "no limit" }, tried),
      el("span", {}, "In ", code(rule.model), ", ", side("come"), " and ", side("go"), "."),
      el("output", {}, code(written)),
      el("button", { name: "copy", click: () => navigator.clipboard.writeText(written).then(() => say(`Copied ${written}`)) }, "Copy")),
    note(`It was built with ${rule.threshold}. `, rule.var ? ["The setting goes under ", code("vars"), " in the project's file."] : ["The rule is in ", code(rule.path), "."],
      rule.foretells ? " A later stage may still drop what comes." : " The stage's later steps may also change what it keeps."));
}

// Heights are logarithmic, since the tails are what a threshold cuts.
function signalHistogram(asked, bars) {
  if (!bars.length) return null;
  const rule = asked.try && thresholdOf(asked.try);
  const limit = rule && (asked.value === "null" ? NaN : Number(asked.value ?? rule.threshold));
  const highest = Math.log1p(Math.max(...bars.map((bar) => bar.documents)));
  return histogram(bars.map(({ documents, bounds }) => {
    const [start, end] = [bounds.ge ?? bounds.gt ?? -Infinity, bounds.lt ?? bounds.le ?? Infinity];
    const fails = rule && (rule.operator.startsWith(">") ? end <= limit : start >= limit);
    const range = Object.entries(bounds).filter(([, edge]) => edge !== null).map(([name, edge]) => `${SIGNS[name]} ${edge}`).join(" and ");
    const title = `${range}: ${plural(documents, "document")}`;
    const [height, edge] = [Math.log1p(documents) / highest, Math.abs(start) >= 1e4 ? compact(start) : figure(start)];
    // The bars take no focus, since the fields "from" and "to" do the same by keyboard.
    return { height, edge, fails, href: listLink({ ...RANGE, ...bounds, side: null }), title, "aria-label": title, tabindex: -1 };
  }));
}

function hit(one) {
  return el("li", {},
    el("div.about", {},
      el("a.name", { href: documentLink(one.doc_id), dir: "auto" }, nameOf(one)),
      one.value !== null && el("b", {}, figure(one.value)),
      fateBadge(one), verdictBadge(one.verdict, one.agrees),
      el("span.muted", {}, [one.source, one.language].filter(Boolean).join(" · "))),
    el("p", { dir: "auto", lang: one.language }, one.text.length ? marked(one.text) : "(empty)"),
    one.reason && el("p.reason", {}, one.reason));
}

function pager({ page, page_size: size, total }) {
  const pages = Math.ceil(total / size);
  return pages > 1 && el("nav.pager", { "aria-label": "Pages of results" },
    page > 1 && el("a", { href: listLink({ page: page - 1 }), rel: "prev" }, "← Previous"),
    el("span.muted", {}, `Page ${count(page)} of ${count(pages)}`),
    page < pages && el("a", { href: listLink({ page: page + 1 }), rel: "next" }, "Next →"));
}

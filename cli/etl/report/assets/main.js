// The page: headline figures, then each section.

function headline() {
  const tile = (value, name, detail) => el("div.card.tile", {}, el("b", {}, value), name, el("span.muted", {}, detail));
  const left = (unit) => {
    const [read, kept] = [amount(SOURCES, unit), amount([LAST], unit)];
    return tile(unit === "tokens" ? compact(kept) : count(kept), `${unit} in ${LAST}`, `${percent(kept / read)} of ${compact(read)} read`);
  };
  const worst = DATA.rules.toSorted((one, other) => other.dropped - one.dropped)[0];
  const open = DATA.gates.filter((row) => row.status !== "pass");
  const statuses = [...new Set(open.map((row) => row.status))];
  const problems = statuses.map((status) => `${open.filter((row) => row.status === status).length} ${status}`);
  return el("div.tiles", {},
    left("documents"), left("tokens"),
    tile(count(sum(DATA.rules, "dropped")), "documents dropped", worst?.dropped ? `${count(worst.dropped)} by ${worst.model}` : ""),
    tile(`${DATA.gates.length - open.length} of ${DATA.gates.length}`, "checks passed", problems.join(", ")));
}

const SECTIONS = {
  Funnel: funnelSection, Rules: rulesSection, Correlations: correlationsSection, Cleaning: cleaningSection,
  Diversity: diversitySection, ...(DATA.chats && { Chats: chatsSection }), Duplicates: duplicatesSection,
  Contamination: contaminationSection, "Personal data": personalDataSection,
  Bias: biasSection, Mix: mixSection, Gates: gatesSection, Time: timeSection,
};

document.querySelector("header").append(
  el("h1", {}, `${DATA.project}: data report`),
  note(`Target ${DATA.target} · written ${DATA.written} · `, DATA.with_examples ? "personal data is masked in the examples" : "examples are left out"),
  ...DATA.notes.map((text) => el("p.notice", {}, text)),
  headline(),
);
for (const [title, content] of Object.entries(SECTIONS)) {
  const id = title.toLowerCase().replace(" ", "-");
  document.querySelector("nav").append(el("a", { href: `#${id}` }, title));
  document.querySelector("main").append(el("section.card", { id }, el("h2", {}, title), content()));
}

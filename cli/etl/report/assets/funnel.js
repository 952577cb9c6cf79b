// What is left after each stage.

const STAGES = DATA.funnel.stages;
const SOURCES = STAGES.filter((stage) => !stage.parents.length).map((stage) => stage.model);
const LAST = STAGES.at(-1).model;

function amount(models, unit, only = {}) {
  const matches = (row) => Object.entries(only).every(([key, value]) => value === null || row[key] === value);
  return sum(DATA.funnel.groups.filter((row) => models.includes(row.model) && matches(row)), unit);
}

function groupsOf(key) {
  const names = [...new Set(DATA.funnel.groups.map((row) => row[key]))];
  const size = (name) => (name === "(others)" ? -1 : amount(SOURCES, "documents", { [key]: name }));
  return names.sort((one, other) => size(other) - size(one));
}

function funnelSection() {
  const chosen = { unit: "documents", source: null, language: null };
  const shown = el("div");
  const choose = (key) => (value) => {
    chosen[key] = value;
    shown.replaceChildren(...funnelView(chosen));
  };
  const among = (key) => [[null, "all"], ...groupsOf(key).map((name) => [name, name.slice(0, 40)])];
  shown.append(...funnelView(chosen));
  const repeats = amount([LAST], "repeats");
  const { counted_in: counted, rejected } = DATA.funnel;
  return [
    el("div.controls", {},
      choice("Count", [["documents", "documents"], ["tokens", "tokens"]], choose("unit")),
      choice("Source", among("source"), choose("source")),
      choice("Language", among("language"), choose("language"))),
    shown,
    note(
      counted
        ? ["Tokens are counted in ", code(counted), ". Other texts are estimated from their bytes, by source and language."]
        : "No model counts tokens, so they are estimated as one for every 4 bytes.",
      repeats > 0 && ` A document counts once, though ${LAST} also has ${plural(repeats, "repeat")}.`,
      rejected > 0 && ` Before all this, ${plural(rejected, "record")} could not be read.`,
    ),
  ];
}

function funnelView({ unit, ...only }) {
  const steps = STAGES.length > SOURCES.length ? STAGES.filter((stage) => stage.parents.length) : STAGES;
  const rows = steps.map(({ model, parents }) => ({
    model, read: amount(parents.length ? parents : [model], unit, only), kept: amount([model], unit, only),
  }));
  const start = amount(SOURCES, unit, only);
  const series = [
    ["left", rows.map((row) => row.kept), COLORS.accent],
    ["removed here", rows.map((row) => Math.max(row.read - row.kept, 0)), COLORS.bad],
  ];
  const breakdown = (key, heading) => {
    const groups = groupsOf(key).filter((name) => only[key] === null || name === only[key]).map((name) => {
      const [read, kept] = [SOURCES, [LAST]].map((models) => amount(models, unit, { ...only, [key]: name }));
      return { name, read, kept };
    });
    return table([
      [heading, (row) => row.name],
      ["#Read", (row) => count(row.read)],
      ["#At the end", (row) => count(row.kept)],
      ["#Share", (row) => percent(row.kept / row.read)],
    ], groups.filter((row) => row.read || row.kept));
  };
  return [
    pair(
      bars(`The ${unit} after each stage`, rows.map((row) => row.model), series, count, true),
      table([
        ["Stage", (row) => code(row.model)],
        ["#Left", (row) => count(row.kept)],
        ["#Change", (row) => signed(row.kept - row.read)],
        ["#Of all", (row) => percent(row.kept / start)],
      ], rows),
    ),
    pair(breakdown("source", "Source"), breakdown("language", "Language")),
  ];
}

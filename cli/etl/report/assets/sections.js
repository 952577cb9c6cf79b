// The sections that need no controls.

const absent = (model) => note("This build has no model ", code(model), ".");

function cleaningSection() {
  if (!DATA.edits.length) return note("No stage changed a text.");
  const example = (one) => el("figure", {}, caption(one), one.hunks.map(hunk));
  return DATA.edits.map((stage) => [
    note(code(stage.model), ` changed ${count(stage.changed)} of ${plural(stage.documents, "text")} `,
      `(${percent(stage.changed / stage.documents)}), by ${signed(stage.bytes)} bytes in all.`,
      stage.examples.length > 0 && [" It ", el("del", {}, "removed"), " and ", el("ins", {}, "added"), " these; ••• hides personal data."]),
    pair(...stage.examples.map(example)),
  ]);
}

function diversitySection() {
  const { documents, words, distinct, hosts } = DATA.diversity;
  const names = ["Distinct words", "Distinct pairs of words", "Distinct runs of three words"];
  const rows = documents ? names.map((name, at) => [name, ...distinct.map((side) => percent(side[at]))]) : [];
  if (hosts[0].length) {
    rows.push(["Sites", ...hosts.map((side) => count(side[0]?.hosts || 0))]);
    rows.push(["Pages from the 10 largest sites", ...hosts.map((side) => percent(sum(side, "share")))]);
  }
  if (!rows.length) return note(`No text has ${words} words, and none has an address.`);
  return [
    documents > 0 && note(`Words are measured on the first ${words} of each of ${plural(documents, "sampled document")}, on both sides. Higher is more varied.`),
    pair(
      table([["Measure", (row) => row[0]], ["#Read", (row) => row[1]], ["#At the end", (row) => row[2]]], rows),
      hosts[1][0]?.host && table([
        ["Largest sites at the end", (row) => row.host], ["#Documents", (row) => count(row.documents)], ["#Share", (row) => percent(row.share)],
      ], hosts[1]),
    ),
  ];
}

function chatsSection() {
  const sides = DATA.chats;
  const [first, last] = [sides[0], sides.at(-1)];
  const measures = [
    ["Chats", (side) => count(side.chats)],
    first.good + first.bad > 0 && ["Labelled good", (side) => count(side.good)],
    first.good + first.bad > 0 && ["Labelled bad", (side) => count(side.bad)],
    first.pairs > 0 && ["Preference pairs", (side) => count(side.pairs)],
    first.pairs > 0 && ["Pairs whose chosen answer is the longer", (side) => percent(side.longer / side.pairs)],
    ...[["User's", "asked"], ["Assistant's", "answered"]].flatMap(([whose, key]) =>
      ["median", "95th percentile", "most"].map((name, at) => [`${whose} characters, ${name}`, (side) => (side[key] ? count(side[key][at]) : "–")])),
  ].filter(Boolean);
  const sizes = [...new Set(sides.flatMap((side) => side.turns.map((row) => row.turns)))].sort((one, other) => one - other);
  const names = sizes.map((size) => plural(size, "turn") + (size === first.most_turns ? " or more" : ""));
  const series = sides.map((side) => [
    `in ${side.model}`, sizes.map((size) => side.turns.find((row) => row.turns === size)?.chats ?? 0), side === last ? COLORS.accent : COLORS.soft,
  ]);
  return [
    last.pairs > 0 && note(`The chosen answer is the longer one in ${percent(last.longer / last.pairs)} of ${plural(last.pairs, "pair")}. `,
      "If that is far above half, a model may learn from them that longer is better."),
    pair(
      table([["Measure", (row) => row[0]], ...sides.map((side) => [`#${side.model}`, (row) => row[1](side)])], measures),
      [el("h3", {}, "Chats by their number of turns"), bars("Chats by their number of turns", names, series, count)],
    ),
  ];
}

function duplicatesSection() {
  if (!DATA.duplicates) return absent("duplicates");
  const { kinds, sizes, largest, overlap } = DATA.duplicates;
  if (!kinds.length) return note("No document is a copy of another.");
  const names = sizes.map(({ most }) => (most === 2 ? "2 copies" : `${count(most / 2 + 1)} to ${count(most)}`));
  const shown = largest.filter((row) => row.example).slice(0, 6);
  return [
    note(`${plural(sum(kinds, "documents"), "document")} removed from ${plural(sum(sizes, "clusters"), "cluster")}: `,
      kinds.map((row) => `${count(row.documents)} ${row.kind}`).join(", "), "."),
    pair(
      [el("h3", {}, "Removed, by the size of the cluster"),
        bars("Documents removed by cluster size", names, [["removed", sizes.map((row) => row.removed), COLORS.accent]], count)],
      overlap.length > 0 && table([
        ["Removed from", (row) => row.source], ["Kept in", (row) => row.kept_source],
        ["#Copies", (row) => count(row.documents)], ["#Of source", (row) => percent(row.share)],
      ], overlap, 6),
    ),
    shown.length > 0 && el("h3", {}, "The largest clusters"),
    pair(...shown.map((row) => quote(row.example, el("b", {}, `${count(row.documents)} copies`)))),
  ];
}

function contaminationSection() {
  if (!DATA.contamination) return absent("contamination");
  const { benchmarks, examples, has_benchmarks: hasBenchmarks } = DATA.contamination;
  if (!benchmarks.length) {
    return hasBenchmarks ? note("No document leaks a benchmark.") : note("Nothing was looked for. Name your test sets in the var ", code("benchmarks"), ".");
  }
  return [
    table([["Benchmark", (row) => row.benchmark], ["#Documents", (row) => count(row.documents)], ["#Items leaked", (row) => count(row.items)]], benchmarks),
    pair(...examples.map((row) => el("figure", {},
      el("figcaption", {}, el("b", {}, `item ${row.item}`), el("span", {}, `${row.benchmark} · in ${row.id ?? "a document"}`)),
      el("blockquote", { dir: "auto" }, row.matched_text)))),
  ];
}

function personalDataSection() {
  if (!DATA.personal_data) return note("No stage has a column ", code("pii_count"), ".");
  const { model, action, kinds, sources } = DATA.personal_data;
  if (!action) return note("Nothing was looked for, since ", code("pii_action"), " is null.");
  const done = { mask: "masked", pseudonym: "replaced by pseudonyms", drop: "masked, and its document dropped" }[action] || "counted";
  return [
    note("What ", code(model), ` found was ${done}. It is found by its form, which misses much.`),
    pair(
      kinds.length > 0 && table([["Kind", (row) => row.kind], ["#Documents", (row) => count(row.documents)], ["#Pieces", (row) => count(row.pieces)]], kinds),
      table([["Source", (row) => row.source], ["#Documents", (row) => count(row.documents)], ["#Share", (row) => percent(row.share)]], sources, 6),
    ),
  ];
}

function biasSection() {
  if (!DATA.bias) return note("Not measured. In the standard pipeline, build with ", code("measure_bias: true"), ".");
  const { rules, limit, fewest } = DATA.bias;
  const identities = DATA.bias.identities.slice(0, 14);
  if (!identities.length) return note("No document mentions an identity, or none was dropped.");
  const series = [
    ["that mention it", identities.map((row) => row.drop_share), COLORS.accent],
    ["of the others", identities.map((row) => row.other_drop_share), COLORS.soft],
  ];
  const ratio = (row) => el(limit && row.ratio > limit ? "span.badge.warn" : "span.badge", {}, `${row.ratio.toFixed(1)}×`);
  return pair(
    [el("h3", {}, "Share dropped, by identity (documents that mention it)"),
      bars("Share dropped by identity", identities.map((row) => `${row.identity} (${compact(row.documents)})`), series, percent)],
    [el("h3", {}, "The most uneven rules"),
      note(`How much more often a rule drops the documents that mention an identity, where it drops at least ${count(fewest)}.`),
      table([["Identity and rule", (row) => [row.identity, el("br"), code(row.rule)]], ["#Drops", (row) => count(row.dropped)], ["#Ratio", ratio]], rules, 7)],
  );
}

function mixSection() {
  if (!DATA.mix?.length) return absent("mix_report");
  const hasPhases = new Set(DATA.mix.map((row) => row.phase)).size > 1;
  const name = (row) => (hasPhases ? `${row.phase}: ${row.mix_group}` : row.mix_group);
  const drawn = DATA.mix.slice(0, 13);
  const series = [
    ["asked", drawn.map((row) => row.asked_share), COLORS.soft],
    ["achieved", drawn.map((row) => row.achieved_share), COLORS.accent],
  ];
  return [
    DATA.mix[0].groups > DATA.mix.length && note(`The largest ${DATA.mix.length} of ${plural(DATA.mix[0].groups, "group")}.`),
    pair(
      bars("Shares asked and achieved", drawn.map(name), series, percent),
      table([
        [hasPhases ? "Phase and group" : "Group", name],
        ["#Asked", (row) => percent(row.asked_share)], ["#Achieved", (row) => percent(row.achieved_share)],
        ["#Tokens", (row) => compact(row.tokens)], ["#Epochs", (row) => figure(row.epochs ?? 0)],
      ], DATA.mix),
    ),
  ];
}

function gatesSection() {
  if (!DATA.gates.length) return note("The project declares no checks.");
  const columns = [
    ["Result", (row) => el(`span.badge.${row.status.replace(" ", "-")}`, {}, row.status)],
    ["Check", (row) => [el("b", {}, row.model), " ", code(row.check), row.message && el("div.muted.message", {}, row.message)]],
  ];
  const [passed, others] = [true, false].map((wanted) => DATA.gates.filter((row) => (row.status === "pass") === wanted));
  return [
    others.length > 0 && table(columns, others),
    el("details", {}, el("summary", {}, `${count(passed.length)} of ${plural(DATA.gates.length, "check")} passed`), table(columns, passed, Infinity)),
  ];
}

function timeSection() {
  if (!DATA.times.length) return note("No times are recorded for this build.");
  const [slowest, rest] = [DATA.times.slice(0, 14), DATA.times.slice(14)];
  const seconds = (value) => value.toFixed(value < 10 ? 2 : 0);
  const columns = [["Model", (row) => code(row.model)], ["#Seconds", (row) => seconds(row.seconds)]];
  return [
    note(`Seconds when each was last built, with its checks and export: ${seconds(sum(DATA.times, "seconds"))} in all. Some run at the same time.`),
    bars("Seconds for each model", slowest.map((row) => row.model), [["s", slowest.map((row) => row.seconds), COLORS.accent]], seconds),
    rest.length > 0 && el("details", {}, el("summary", {}, `${plural(rest.length, "quicker model")}`), table(columns, rest, Infinity)),
  ];
}

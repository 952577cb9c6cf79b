// The rules, and for the chosen one its signal, a slider and examples.

function rulesSection() {
  if (!DATA.rules.length) return note("No stage has a condition or a join that could drop a document.");
  const detail = el("div.detail");
  const rows = [];
  const show = (row, stage, rule) => {
    rows.forEach((other) => other.classList.toggle("chosen", other === row));
    detail.replaceChildren(el("div", {}, ruleDetail(stage, rule)));
  };
  const stages = DATA.rules.toSorted((one, other) => other.rules[0].drops - one.rules[0].drops);
  const groups = stages.map((stage) => [
    el("tr.stage", {}, el("td", {}, stage.model), el("td.number", {}, count(stage.dropped)), el("td")),
    stage.rules.map((rule) => {
      const row = el("tr.rule", { click: () => show(row, stage, rule) },
        el("td", {}, el("button", {}, rule.name)),
        el("td.number", {}, count(rule.drops)), el("td.number", {}, count(rule.only)));
      row.classList.toggle("idle", !rule.drops);
      rows.push(row);
      return row;
    }),
  ]);
  rows[0].click();
  const head = el("tr", {}, el("th", {}, "Dropped for"), el("th.number", {}, "Drops"), el("th.number", {}, "Alone"));
  return [
    note("A document may fail several rules. “Alone” counts those that only this rule catches. Choose a rule to try another threshold."),
    el("div.explorer", {}, el("div.list.scroll", {}, el("table", {}, el("thead", {}, head), el("tbody", {}, groups))), detail),
  ];
}

function ruleDetail(stage, rule) {
  const heading = [
    el("h3", {}, code(rule.name)),
    note(`Drops ${count(rule.drops)} of ${plural(stage.read, "document")} (${percent(rule.drops / stage.read)}), in `, code(stage.path)),
  ];
  if (rule.bars) return [heading, signalDetail(stage, rule)];
  const examples = rule.examples.map((id) => stage.documents[id]).filter(Boolean);
  return [heading, examples.length > 0 && el("h3.side.dropped", {}, "Dropped"), examples.map((one) => quote(one))];
}

// A `place` is the index of an edge: a threshold at place 3 separates bars 0 to 3 from the rest.
function signalDetail(stage, rule) {
  const keepsHigh = rule.operator.startsWith(">");
  const passes = (bar, place) => (keepsHigh ? bar > place : bar <= place);
  const [least, most] = keepsHigh ? [-1, rule.edges.length - 1] : [0, rule.edges.length];
  const now = rule.place;
  const keeps = (place) => sum(rule.bars.filter((_, bar) => passes(bar, place)), "decided");

  const [holder, outcome, sides] = [chart("div.signal", `Histogram of ${rule.signal}`), el("output"), el("div")];
  const slider = el("input", { type: "range", min: least, max: most, value: now, "aria-label": `Threshold of ${rule.signal}`, input: update });
  const logarithmic = el("input", { type: "checkbox", checked: true, change: update });

  function update() {
    const place = Number(slider.value);
    const edge = rule.edges[place];
    const change = keeps(place) - keeps(now);
    const kept = Math.max(stage.read - stage.dropped + change, 0);
    const passing = sum(rule.bars.filter((_, bar) => passes(bar, place)), "documents");
    slider.setAttribute("aria-valuetext", String(edge ?? "no limit"));
    outcome.replaceChildren(el("span", {},
      code(setting(rule, edge ?? null)),
      rule.foretells
        ? [place === now ? " keeps " : ` would keep ${rule.scale > 1 ? "about " : ""}`, el("b.kept", {}, count(kept)),
          ` documents in ${stage.model} (${percent(kept / stage.read)})`, place === now ? ", as built" : `, ${signed(change)}`]
        : [" passes ", el("b", {}, count(passing)), " of the rows drawn. What the stage keeps also depends on its later steps."],
    ));
    holder.replaceChildren(...signalHistogram(rule, place, (bar) => passes(bar, place), logarithmic.checked));
    if (DATA.with_examples) sides.replaceChildren(examplesBeside(stage, rule, place, keepsHigh));
  }

  update();
  const others = stage.read - sum(rule.bars, "documents");
  return [
    holder, el("div.caption", {}, rule.signal), slider,
    el("div.controls.apart", {}, outcome, el("label", {}, logarithmic, "log scale")),
    rule.scale > 1 && note(`Measured on one document in ${count(rule.scale)}, since a UDF computes this.`),
    rule.foretells && rule.scale === 1 && others > 0 &&
      note(`Not drawn: ${plural(others, "document")} with an exemption, another threshold or no value. Their verdicts stay.`),
    sides,
  ];
}

// The solid line is the threshold being tried, and the dotted one is the threshold as built.
function signalHistogram(rule, place, passes, isLogarithmic) {
  const { edges } = rule;
  const [below, above] = ["<", ">="].includes(rule.operator) ? ["<", "≥"] : ["≤", ">"];
  const range = (bar) => [bar > 0 && `${above} ${edges[bar - 1]}`, bar < edges.length && `${below} ${edges[bar]}`];
  const counts = rule.bars.map((bar) => bar.documents);
  const most = Math.max(isLogarithmic ? 10 : 1, ...counts);
  const height = (documents) => (isLogarithmic ? Math.log1p(documents) / Math.log1p(most) : documents / most);
  const ticks = isLogarithmic ? Array.from(String(most), (_, power) => 10 ** power) : ticksUpTo(most, counts);
  const drawn = counts.map((documents, bar) => ({
    height: height(documents), fails: !passes(bar), "data-tip": `${range(bar).filter(Boolean).join(" and ")}: ${count(documents)}`,
    edge: Math.abs(edges[bar - 1]) >= 1e4 && edges[bar - 1] % 100 === 0 ? compact(edges[bar - 1]) : String(edges[bar - 1]),
  }));
  const line = (tag, at) => el(tag, { style: `left:${(100 * (at + 1)) / counts.length}%` });
  const axis = el("div.axis", {}, ticks.map((value) => el("small", { style: `bottom:${100 * height(value)}%` }, compact(value))));
  return [axis, histogram(drawn, rule.place + 1), line("hr.built", rule.place), line("hr", place)];
}

function examplesBeside(stage, rule, place, keepsHigh) {
  const nearest = (bars, sign) => bars.flatMap((bar) => bar.examples).filter(([id]) => stage.documents[id])
    .sort((one, other) => sign * (one[1] - other[1])).slice(0, 3);
  const side = (examples, isKept) => [
    el(`h3.side.${isKept ? "passed" : "dropped"}`, {}, isKept ? "Nearby, and passing" : "Nearby, and failing"),
    examples.map(([id, value, failsOthers]) =>
      quote(stage.documents[id], el("b", {}, figure(value)), failsOthers && el("span.badge.warn", {}, "another rule drops it"))),
    !examples.length && note("None."),
  ];
  return pair(side(nearest(rule.bars.slice(0, place + 1), -1), !keepsHigh), side(nearest(rule.bars.slice(place + 1), 1), keepsHigh));
}

function correlationsSection() {
  const found = DATA.rules.flatMap((stage) => stage.correlations.map((one) => ({ ...one, model: stage.model })));
  if (!found.length) return note("No stage has thresholds on two signals that vary.");
  return found.map(({ signals, matrix, rows, model }) => {
    const pairs = signals.flatMap((one, row) => signals.slice(0, row).map((other, column) => ({ one, other, value: matrix[row][column] })));
    return [
      note(`Rank correlations on ${plural(rows, "document")} entering `, code(model), ". Two signals near 1 or −1 mostly measure the same thing."),
      el("div.pair.wide", {}, heatMap("Correlations between the signals", signals, matrix), table([
        ["Closest pairs", (row) => [code(row.other), el("br"), code(row.one)]],
        ["#ρ", (row) => row.value.toFixed(2)],
      ], pairs.sort((one, other) => Math.abs(other.value) - Math.abs(one.value)).slice(0, 10))),
    ];
  });
}

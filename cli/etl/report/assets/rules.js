// The rules, and for the chosen one its signal, a slider and examples.

function rulesSection() {
  if (!DATA.rules.length) return note("No stage has a condition or a join that could drop a document.");
  const detail = el("div.detail");
  const rows = [];
  const show = (row, stage, rule) => {
    rows.forEach((other) => other.classList.toggle("chosen", other === row));
    detail.querySelectorAll(".js-plotly-plot").forEach((old) => Plotly.purge(old));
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

// A threshold at edge 3 parts bars 0 to 3 from the rest.
function signalDetail(stage, rule) {
  const keepsHigh = rule.operator.startsWith(">");
  const passes = (bar, place) => (keepsHigh ? bar > place : bar <= place);
  const [least, most] = keepsHigh ? [-1, rule.edges.length - 1] : [0, rule.edges.length];
  const now = rule.place;
  const keeps = (place) => sum(rule.bars.filter((_, bar) => passes(bar, place)), "decided");

  const [holder, outcome, sides] = [el("div.chart", { role: "img", "aria-label": `Histogram of ${rule.signal}` }), el("output"), el("div")];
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
    drawHistogram(holder, rule, place, now, (bar) => passes(bar, place), logarithmic.checked);
    if (DATA.with_examples) sides.replaceChildren(examplesBeside(stage, rule, place, keepsHigh));
  }

  update();
  const others = stage.read - sum(rule.bars, "documents");
  return [
    holder, slider,
    el("div.controls.apart", {}, outcome, el("label", {}, logarithmic, "log scale")),
    rule.scale > 1 && note(`Measured on one document in ${count(rule.scale)}, since a UDF computes this.`),
    rule.foretells && rule.scale === 1 && others > 0 &&
      note(`Not drawn: ${plural(others, "document")} with an exemption, another threshold or no value. Their verdicts stay.`),
    sides,
  ];
}

function drawHistogram(holder, rule, place, now, passes, isLogarithmic) {
  const { edges } = rule;
  const [below, above] = ["<", ">="].includes(rule.operator) ? ["<", "≥"] : ["≤", ">"];
  const range = (bar) => [bar > 0 && `${above} ${edges[bar - 1]}`, bar < edges.length && `${below} ${edges[bar]}`];
  const stride = Math.ceil(edges.length / (isNarrow ? 5 : 9));
  const ticks = edges.map((_, at) => at).filter((at) => (at - now) % stride === 0);
  const line = (at, dash) => ({ type: "line", x0: at, x1: at, y0: 0, y1: 1, yref: "paper", line: { color: COLORS.ink, width: 1.5, dash } });
  const highest = Math.max(10, ...rule.bars.map((bar) => bar.documents));
  draw(holder, [{
    type: "bar",
    x: rule.bars.map((_, bar) => bar - 0.5),
    y: rule.bars.map((bar) => bar.documents),
    marker: { color: rule.bars.map((_, bar) => (passes(bar) ? COLORS.accent : COLORS.bad)) },
    hoverinfo: "text",
    hovertext: rule.bars.map((bar, at) => `${label(range(at).filter(Boolean).join(" and "), 60)}: ${count(bar.documents)}`),
  }], {
    height: 230,
    bargap: 0.12,
    shapes: [line(now, "dot"), line(place, "solid")],
    xaxis: {
      range: [-1.2, edges.length + 0.2], tickvals: ticks, showgrid: false, ticks: "outside", tickangle: 0,
      ticktext: ticks.map((at) => (Math.abs(edges[at]) >= 1e4 && edges[at] % 100 === 0 ? compact(edges[at]) : String(edges[at]))),
      title: { text: label(rule.signal, 50), standoff: 6 },
    },
    yaxis: isLogarithmic ? { type: "log", dtick: 1, range: [-0.3, Math.log10(highest) + 0.1] } : { type: "linear" },
  });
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
    const heat = {
      type: "heatmap", z: matrix, zmin: -1, zmax: 1, xgap: 1, ygap: 1, hoverinfo: "text",
      colorscale: [[0, COLORS.bad], [0.5, "#f7f8fa"], [1, COLORS.accent]], colorbar: { thickness: 10, outlinewidth: 0, len: 0.6 },
      text: matrix.map((row, y) => row.map((value, x) => `${label(signals[y], 40)}<br>${label(signals[x], 40)}<br>${value}`)),
    };
    const axis = { ...namedAxis(signals, isNarrow ? 17 : 30), ticks: "", tickfont: { size: isNarrow ? 10 : 12 } };
    const xaxis = { ...axis, range: [-0.5, signals.length - 0.5], tickangle: -90, showticklabels: !isNarrow };
    const height = isNarrow ? 40 + 13 * signals.length : 220 + 17 * signals.length;
    const map = chart("Correlations between the signals", [{ ...heat, showscale: !isNarrow }], { height, xaxis, yaxis: axis });
    return [
      note(`Rank correlations on ${plural(rows, "document")} entering `, code(model), ". Two signals near 1 or −1 mostly measure the same thing."),
      el("div.pair.wide", {}, map, table([
        ["Closest pairs", (row) => [code(row.other), el("br"), code(row.one)]],
        ["#ρ", (row) => row.value.toFixed(2)],
      ], pairs.sort((one, other) => Math.abs(other.value) - Math.abs(one.value)).slice(0, 10))),
    ];
  });
}

// The report's charts, as plain elements that report.css lays out.

const COLORS = { accent: "var(--accent)", soft: "#b9cdf0", bad: "var(--failing)" };
const chart = (tag, description, ...children) => el(`${tag}.chart`, { role: "img", "aria-label": description }, children);

// Show the `data-tip` of the element under the pointer. A `title` would come late, and never on a touch screen.
function showTip({ target, pageX, pageY }) {
  const tip = document.querySelector("#tip");
  tip.textContent = target.closest("[data-tip]")?.dataset.tip ?? "";
  tip.style.translate = `${Math.max(0, Math.min(pageX + 12, document.body.clientWidth - tip.offsetWidth))}px ${pageY + 16}px`;
}
for (const event of ["pointermove", "pointerdown"]) document.body.addEventListener(event, showTip);

// Return round numbers from 0 up to `most` for an axis. They are whole if all the values are.
function ticksUpTo(most, values) {
  const leastStep = most / (isNarrow ? 4 : 6);
  const unit = Math.max(10 ** Math.floor(Math.log10(leastStep)), values.every(Number.isInteger) ? 1 : 0);
  const step = unit * [1, 2, 5, 10].find((factor) => unit * factor >= leastStep);
  return Array.from({ length: Math.floor(most / step) + 1 }, (_, at) => at * step);
}

// Draw horizontal bars, with a row for each name. Each series is [name, values, color], and the legend can hide it.
function bars(description, names, series, format, isStacked = false) {
  const holder = chart(isStacked ? "div.bars.stacked" : "div.bars", description);
  const boxes = series.map(([, , color]) => el("input", { type: "checkbox", checked: true, style: `accent-color:${color}`, change: draw }));

  function draw() {
    const shown = series.filter((_, at) => boxes[at].checked);
    const rows = names.map((_, row) => shown.map(([name, values, color]) => ({ name, value: values[row] || 0, color })));
    const ends = rows.flatMap((row) => (isStacked ? sum(row, "value") : row.map((bar) => bar.value)));
    const most = Math.max(0, ...ends) || 1;
    const tick = (value) => el("small", { style: `left:${(100 * value) / most}%` }, format === percent ? `${figure(100 * value)}%` : compact(value));
    const drawn = rows.flatMap((row, at) => [
      el("span", { "data-tip": names[at] }, names[at]),
      el("div.row", { "data-tip": [names[at], ...row.map((bar) => `${format(bar.value)} ${bar.name}`)].join("\n") },
        row.map((bar) => el("i", { style: `width:${(100 * bar.value) / most}%;background:${bar.color}` }))),
    ]);
    holder.replaceChildren(el("div.axis", {}, ticksUpTo(most, ends).map(tick)), ...drawn);
  }

  draw();
  return [series.length > 1 && el("div.controls", {}, series.map(([name], at) => el("label", {}, boxes[at], name))), holder];
}

// Draw a square matrix of correlations, which run from -1 to 1, with its color scale.
function heatMap(description, names, matrix) {
  const label = (tag, name) => el(tag, { "data-tip": name }, name);
  const color = (value) => `color-mix(in srgb, ${value < 0 ? COLORS.bad : COLORS.accent} ${100 * Math.abs(value)}%, var(--page))`;
  const cell = (row) => (value, column) => el("i", { style: `background:${color(value)}`, "data-tip": `${names[row]}\n${names[column]}\n${value}` });
  const map = chart("div.heat", description,
    matrix.map((values, row) => [label("span", names[row]), values.map(cell(row))]), el("span"), names.map((name) => label("span.below", name)));
  map.style.setProperty("--columns", names.length);
  return el("div", {}, map, el("div.scale", {}, "−1", el("i"), "1"));
}

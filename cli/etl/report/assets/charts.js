// Charts, which Plotly draws.

const COLORS = { accent: "#2563c9", soft: "#b9cdf0", bad: "#d9604f", ink: "#1c2430", muted: "#5b6675", line: "#e8ebef" };

// Plotly reads some HTML in a label.
function label(text, width = 28) {
  const letters = [...String(text)];
  const short = letters.length > width ? `${letters.slice(0, width - 1).join("")}…` : letters.join("");
  return short.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

const library = (async () => {
  const bytes = Uint8Array.from(atob(DATA.library), (letter) => letter.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  document.head.append(el("script", {}, await new Response(unpacked).text()));
})();

async function draw(holder, traces, layout) {
  holder.style.height = `${layout.height}px`;
  await library;
  if (!holder.isConnected) return;
  const axis = { fixedrange: true, automargin: true, gridcolor: COLORS.line, zeroline: false };
  const whole = {
    margin: { l: 8, r: 12, t: 8, b: 8 },
    font: { family: "system-ui, sans-serif", size: 12, color: COLORS.muted },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    showlegend: traces.length > 1,
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
  await Plotly.react(holder, traces, whole, { displayModeBar: false, responsive: true });
}

function chart(description, traces, layout) {
  const holder = el("div.chart", { role: "img", "aria-label": description });
  draw(holder, traces, layout);
  return holder;
}

// By position, since two names may be alike once they are shortened, or look like numbers.
function namedAxis(names, width) {
  const places = names.map((_, at) => at);
  const ticktext = names.map((name) => label(name, width));
  return { tickvals: places, ticktext, range: [names.length - 0.5, -0.5], showgrid: false, ticklabelstandoff: 6 };
}

// Each series is [name, values, color].
function bars(description, names, series, format, layout = {}) {
  const traces = series.map(([name, values, color]) => ({
    type: "bar", orientation: "h", name, x: values, y: values.map((_, at) => at), marker: { color },
    hoverinfo: "text", hovertext: values.map((value, at) => `${label(names[at], 60)}: ${format(value || 0)} ${name}`),
  }));
  const height = Math.max(130, series.length > 1 ? 60 + 33 * names.length : 44 + 26 * names.length);
  return chart(description, traces, { height, bargap: 0.3, yaxis: namedAxis(names, isNarrow ? 16 : 28), ...layout });
}

// Draw a graph of links. A node has `id`, `parents`, `label`, `detail`, `href`, `color` and `classes`.

const NODE_HEIGHT = 42;
const WIDEST_NODE = 260;
// Smaller text would not be legible, so a graph that is still too wide scrolls.
const LEAST_ZOOM = 0.8;
const ruler = document.createElement("canvas").getContext("2d");

function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

function widthOf(node) {
  const measured = (text, font) => {
    ruler.font = `${font} system-ui, sans-serif`;
    return ruler.measureText(text).width;
  };
  return Math.min(WIDEST_NODE, Math.ceil(Math.max(measured(node.label, "600 13px"), measured(node.detail, "11px"))) + 24);
}

// Return the ids that `step` leads to from `start`, and `start` itself.
function reach(start, step) {
  const found = new Set([start]);
  for (const id of found) for (const next of step(id)) found.add(next);
  return found;
}

function pathOf(way) {
  const bend = ROW_GAP / 2;
  const steps = way.slice(1).map((lower, at) => {
    const [upper, top] = [way[at], way[at].y + NODE_HEIGHT];
    const tip = lower.node ? `V${lower.y}m-3.5 -5l3.5 5l3.5 -5` : `V${lower.y + NODE_HEIGHT}`;
    return `C${upper.x} ${top + bend} ${lower.x} ${lower.y - bend - 5} ${lower.x} ${lower.y - 5}${tip}`;
  });
  return `M${way[0].x} ${way[0].y + NODE_HEIGHT}${steps.join("")}`;
}

function drawGraph(nodes) {
  const isNarrow = main.clientWidth < 640;
  const room = Math.min(1280, main.clientWidth) - (isNarrow ? 66 : 98);  // less the padding of the page and the card
  const sized = nodes.map((node) => ({ ...node, width: widthOf(node) }));
  const laid = layOut(sized, NODE_HEIGHT, isNarrow ? room / LEAST_ZOOM : room);
  const lines = svg("svg", { width: laid.width, height: laid.height, "aria-hidden": true });
  const edges = laid.edges.map((way) => ({ way, line: lines.appendChild(svg("path", { d: pathOf(way) })) }));
  const sheet = el("div.sheet", { style: `width:${laid.width}px;height:${laid.height}px` }, lines);

  function trace(place) {
    const [above, below] = ["parents", "children"].map((side) => (place ? reach(place, (one) => one[side]) : new Set()));
    sheet.classList.toggle("tracing", Boolean(place));
    for (const one of laid.places) one.link.classList.toggle("traced", above.has(one) || below.has(one));
    for (const { way, line } of edges) line.classList.toggle("traced", above.has(way.at(-1)) || below.has(way[0]));
  }

  for (const place of laid.places) {
    const { node, x, y, width } = place;
    const style = `left:${x - width / 2}px;top:${y}px;width:${width}px;height:${NODE_HEIGHT}px;--group:${node.color}`;
    const events = { mouseenter: () => trace(place), mouseleave: () => trace(), focus: () => trace(place), blur: () => trace() };
    place.link = el(["a.node", ...node.classes].join("."), { href: node.href, title: node.title, style, ...events },
      el("b", {}, node.label), el("small", {}, node.detail));
    sheet.append(place.link);
  }
  sheet.style.zoom = Math.max(LEAST_ZOOM, Math.min(1, room / laid.width));
  const graph = el("div.graph", {}, sheet);
  requestAnimationFrame(() => (graph.scrollLeft = (graph.scrollWidth - graph.clientWidth) / 2));
  return graph;
}

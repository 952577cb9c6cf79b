// A layered (Sugiyama) graph layout, with parents above children. A node has `id`, `parents` and `width`.
// It runs in the page, since it fits each sub-graph that a reader chooses to the width of the screen.
// Graphviz would add 110 MB to an install, and could only lay out every view beforehand, for one width.

const ROW_GAP = 32;
const ROOM_FOR_LINES = 40;
const SWEEPS = 12;
const mean = (numbers) => numbers.reduce((sum, one) => sum + one, 0) / numbers.length;

// `nodes` come parents first. A place is a node or a dummy vertex, and an edge is the list of places that it passes.
function layOut(nodes, height, room) {
  const places = new Map(nodes.map((node) => [node.id, { node, width: node.width, above: [], below: [] }]));
  const pairs = nodes.flatMap((node) =>
    node.parents.filter((id) => places.has(id)).map((id) => [places.get(id), places.get(node.id)]));
  const rows = intoRows([...places.values()], pairs).flatMap((row) => wrapped(row, room - ROOM_FOR_LINES));
  rows.forEach((row, at) => row.forEach((place) => (place.row = at)));
  const edges = pairs.map(([parent, child]) => route(parent, child, rows));
  untangle(rows);
  spread(rows, room);
  for (const { line } of places.values()) if (line?.size) straighten([...line.values()], rows);

  const all = rows.flat();
  const left = Math.min(...all.map((place) => place.x - place.width / 2));
  for (const place of all) {
    place.x -= left;
    place.y = place.row * (height + ROW_GAP);
  }
  const width = Math.max(...all.map((place) => place.x + place.width / 2));
  return { places: [...places.values()], edges, width, height: rows.length * (height + ROW_GAP) - ROW_GAP };
}

function intoRows(places, pairs) {
  for (const place of places) Object.assign(place, { row: 0, parents: [], children: [] });
  for (const [parent, child] of pairs) {
    child.row = Math.max(child.row, parent.row + 1);
    child.parents.push(parent);
    parent.children.push(child);
  }
  // A seed belongs beside what reads it, not at the top.
  for (const place of [...places].reverse()) {
    if (place.children.length >= Math.max(1, place.parents.length)) {
      place.row = Math.min(...place.children.map((child) => child.row)) - 1;
    }
  }
  const rows = Array.from({ length: Math.max(...places.map((place) => place.row)) + 1 }, () => []);
  for (const place of places) rows[place.row].push(place);
  return rows;
}

// Split a row that is too wide into several. A node without parents stays nearest to its children.
function wrapped(row, room) {
  const rows = [];
  let used = Infinity;
  const lateness = (place) => (place.parents.length ? Math.min(1, place.children.length) : 2);
  for (const place of row.toSorted((one, other) => lateness(one) - lateness(other))) {
    if (used + place.width > room) {
      rows.push([]);
      used = 0;
    }
    rows.at(-1).push(place);
    used += place.width + 18;
  }
  return rows;
}

// Add a dummy vertex in each row that an edge crosses. The edges of one parent share these.
function route(parent, child, rows) {
  const way = [parent];
  parent.line ??= new Map();
  for (let row = parent.row + 1; row < child.row; row++) {
    if (!parent.line.has(row)) {
      parent.line.set(row, { row, width: 0, above: [], below: [] });
      rows[row].push(parent.line.get(row));
    }
    way.push(parent.line.get(row));
  }
  way.push(child);
  way.slice(1).forEach((lower, at) => {
    if (lower.above.includes(way[at])) return;
    lower.above.push(way[at]);
    way[at].below.push(lower);
  });
  return way;
}

// Sort each row by its neighbours' barycenter, sweeping down and up, and keep the order with the fewest crossings.
function untangle(rows) {
  const number = (row) => row.forEach((place, at) => (place.order = at - row.length / 2));
  let best = { crossings: Infinity };
  rows.forEach(number);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    const side = sweep % 2 ? "below" : "above";
    for (const row of sweep % 2 ? [...rows].reverse() : rows) {
      for (const place of row) place.pull = place[side].length ? mean(place[side].map((one) => one.order)) : place.order;
      number(row.sort((one, other) => one.pull - other.pull));
    }
    rows.forEach(swapNeighbours);
    const crossings = rows.flatMap((row) => row.flatMap((one, at) => row.slice(at + 1).map((other) => crossed(one, other))))
      .reduce((sum, one) => sum + one, 0);
    if (crossings < best.crossings) best = { crossings, rows: rows.map((row) => [...row]) };
  }
  rows.splice(0, rows.length, ...best.rows);
}

function crossed(left, right) {
  const on = (side) => left[side].reduce((sum, one) => sum + right[side].filter((other) => other.order < one.order).length, 0);
  return on("above") + on("below");
}

function swapNeighbours(row) {
  for (let at = 1; at < row.length; at++) {
    const [left, right] = [row[at - 1], row[at]];
    if (crossed(right, left) >= crossed(left, right)) continue;
    [row[at - 1], row[at], left.order, right.order] = [right, left, right.order, left.order];
  }
}

const apart = (left, right) => (left.width + right.width) / 2 + (left.node || right.node ? 18 : 12);

// Each stretch of a long edge that has the room becomes one upright line.
function straighten(line, rows) {
  const stretches = [];
  for (const place of line) {
    const [row, last] = [rows[place.row], stretches.at(-1)];
    const [left, right] = [row[row.indexOf(place) - 1], row[row.indexOf(place) + 1]];
    const from = left ? left.x + apart(left, place) : -Infinity;
    const to = right ? right.x - apart(place, right) : Infinity;
    if (last && Math.max(from, last.from) <= Math.min(to, last.to) + 2) {
      Object.assign(last, { from: Math.max(from, last.from), to: Math.min(to, last.to) }).places.push(place);
    } else stretches.push({ from, to, places: [place] });
  }
  for (const { from, to, places } of stretches) {
    const x = Math.min(to, Math.max(from, mean(places.map((place) => place.x))));
    for (const place of places) place.x = x;
  }
}

// Move each place towards its neighbours. Those that would overlap move as a block.
function spread(rows, room) {
  for (const place of rows.flat()) place.x = 0;
  for (let sweep = 0; sweep < 8 * SWEEPS; sweep++) {
    for (const row of sweep % 2 ? [...rows].reverse() : rows) {
      const blocks = [];
      row.forEach((place, at) => {
        const before = row[at - 1];
        place.offset = before ? before.offset + apart(before, place) : 0;
        // A long edge pulls harder, which keeps it straight.
        const pulls = [...place.above, ...place.below].map((other) => [other.x, other.node || place.node ? 1 : 6]);
        const block = { places: [place], weight: 0, sum: 0 };
        for (const [x, weight] of pulls.length ? pulls : [[place.x, 0.01]]) {
          block.weight += weight;
          block.sum += weight * (x - place.offset);
        }
        while (blocks.length && blocks.at(-1).sum / blocks.at(-1).weight > block.sum / block.weight) {
          const joined = blocks.pop();
          block.places.push(...joined.places);
          block.weight += joined.weight;
          block.sum += joined.sum;
        }
        blocks.push(block);
      });
      const [least, most] = [(row[0].width - room) / 2, (room - row.at(-1).width) / 2 - row.at(-1).offset];
      for (const block of blocks) {
        const start = least > most ? (least + most) / 2 : Math.min(most, Math.max(least, block.sum / block.weight));
        for (const place of block.places) place.x = start + place.offset;
      }
    }
  }
}

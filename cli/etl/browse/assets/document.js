// One document whole: its text, its way through the stages, and its signals.

const MARKS = { found: "the phrase", broken: "counted by a failed rule", masked: "masked", leak: "in a benchmark", learned: "learned by the model" };

async function documentView(asked) {
  const one = await ask("document", { doc: asked.doc, q: asked.q, part: asked.part });
  const judging = verdictBar(one);
  const body = one.chat ? chat(one.chat) : el(one.is_code ? "div.text.code" : "div.text", { lang: one.language }, one.text.length ? marked(one.text) : "(empty)");
  const kinds = Object.keys(MARKS).filter((kind) => body.querySelector(`mark.${kind}`));
  const rank = (rule) => (!rule.passes ? 0 : rule.bound === null ? 2 : 1);
  const card = (title, ...content) => el("section.card", {}, el("h2", {}, title), content);
  return {
    title: nameOf(one),
    keys: judging.keys,
    content: [
      judging.bar,
      el("div.title", {}, el("h1", { dir: "auto" }, nameOf(one)), fateBadge(one), verdictBadge(one.verdict?.verdict, one.agrees)),
      one.reasons.length > 0 && el("p.reason", {}, one.reasons.slice(0, 3).join("; "), one.reasons.length > 3 && `; and ${one.reasons.length - 3} more`),
      el("div.reading", {},
        el("div", {},
          one.survivor && card(`Beside the ${one.survivor.kind ? `${one.survivor.kind} copy` : "document"} that stays`, survivor(one)),
          el("section.card", {},
            el("div.title", {}, el("h2", {}, one.chat ? "Chat" : "Text"), kinds.map((kind) => el(`mark.key.${kind}`, {}, MARKS[kind]))),
            one.leaks.map((leak) => note(`It holds item ${leak.item} of ${leak.benchmark}.`)),
            body, partLinks(one))),
        el("div", {},
          card("Its way", way(one)),
          one.rules.length > 0 && card("Rules", rulesTable(one.rules.toSorted((rule, other) => rank(rule) - rank(other)))),
          card("Columns", columns(one)))),
    ],
  };
}

function partLinks({ part, parts }) {
  const to = (number, text) => el("a", { href: link("document", { ...address().asked, part: number }) }, text);
  return parts > 1 && el("nav.pager", { "aria-label": "Parts of the text" },
    part > 1 && to(part - 1, "← Earlier"), el("span.muted", {}, `Part ${part} of ${parts}`), part < parts && to(part + 1, "Later →"));
}

// Show a duplicate beside the copy that was kept. Long shared stretches are left out, and the sides line up after each.
function survivor(one) {
  const name = el("a", { href: documentLink(one.survivor.doc_id) }, nameOf(one.survivor));
  const { pieces } = one.survivor;
  if (pieces.every(([kind]) => kind === "same")) return note(name, " has the same text.");
  const rows = [[]];
  pieces.forEach(([kind, text], at) => {
    const letters = [...text];
    if (kind !== "same" || letters.length < 300) return rows.at(-1).push([kind, text]);
    if (at > 0) rows.at(-1).push([kind, `${letters.slice(0, 80).join("")}…`]);
    if (at < pieces.length - 1) rows.push([[kind, `…${letters.slice(-80).join("")}`]]);
  });
  const side = (row, other) => el("div.text", { lang: one.language }, row.filter(([kind]) => kind !== other).map(piece));
  return el("div.copies", { tabindex: 0 },
    el("h3", {}, "This one"), el("h3", {}, name),
    rows.filter((row) => row.length).map((row) => [side(row, "added"), side(row, "removed")]));
}

function chat({ messages, chosen, rejected, tokenized }) {
  const turn = ({ role, weight, parts }) => el("div.turn", { "data-role": role },
    el("b", {}, role), weight === 0 && el("span.muted", {}, " (weight 0)"),
    parts.map((part) => el(part.kind ? "div.aside" : "div", {}, part.kind && el("div.muted", {}, part.kind), el("div.text", {}, marked(part.text)))));
  return el("div", {},
    messages.map(turn),
    chosen && rejected && el("div.answers", {}, pair([el("h3", {}, "Chosen"), chosen.map(turn)], [el("h3", {}, "Rejected"), rejected.map(turn)])),
    tokenized.length > 0 && el("details", {}, el("summary", {}, "As its tokens spell it"), el("div.text.code", {}, marked(tokenized))));
}

function way(one) {
  const step = ({ model, hunks, changes, copies }) => el("li", {},
    code(model), copies > 1 && ` has it ${count(copies)} times`,
    changes > 0 && el("details", { open: changes <= 5 },
      el("summary", {}, plural(changes, "change")), hunks.map(hunk), changes > hunks.length && note(`These are the first ${hunks.length}.`)));
  return [
    one.whole && note("It is a piece of ", el("a", { href: documentLink(one.whole) }, "another document"), "."),
    el("ol.way", {}, one.steps.map(step), one.fate === "dropped" && el("li.reason", {}, code(one.dropped_by), " dropped it")),
    one.fate === "split" && el("a", { href: link("", { hash: one.hash }) }, "See its pieces"),
  ];
}

const shownValue = (value) => (typeof value === "number" ? value.toLocaleString("en-US", { maximumFractionDigits: 4 }) : String(value));

function rulesTable(rules) {
  const isBeyond = ({ value, operator, bound }) => ({ ">": value <= bound, ">=": value < bound, "<": value >= bound, "<=": value > bound })[operator];
  const needs = (rule) => (rule.bound === null ? "no limit" : rule.passes && isBeyond(rule) ? "exempt" : `${rule.operator} ${shownValue(rule.bound)}`);
  return table([
    ["Signal", (rule) => [!rule.passes && el("span.badge.fail", {}, "fails"), " ", code(rule.signal ?? rule.rule)]],
    ["#Value", (rule) => rule.signal && shownValue(rule.value)],
    ["#Needs", (rule) => rule.signal && (rule.key ? el("a", { href: link("", { try: rule.key }), title: "Try another threshold" }, needs(rule)) : needs(rule))],
  ], rules, 8);
}

function columns({ fields, rules }) {
  const others = fields.filter(({ name }) => !rules.some((rule) => rule.signal === name));
  return table([["Column", (one) => code(one.name)], ["Value", (one) => el("bdi", {}, shownValue(one.value))]], others);
}

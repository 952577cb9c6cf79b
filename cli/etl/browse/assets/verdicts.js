// Judging a document, and how well the pipeline agrees with the verdicts.

// Return the bar above a document, and the actions of its keys.
function verdictBar(one) {
  const written = el("input", { name: "note", value: one.verdict?.note, placeholder: "Note (N)", "aria-label": "Note", maxlength: 2000, dir: "auto", autocomplete: "off" });
  const save = (verdict) => ask("verdicts", {}, { doc: one.doc_id, verdict, note: written.value });
  const judge = (verdict) => async () => {
    await save(verdict);
    say(`Verdict saved: ${verdict}`);
    if (!(await move("next"))) await show();
  };
  const keys = {
    k: judge("keep"),
    d: judge("drop"),
    u: () => save(null).then(() => say("Verdict taken back")).then(show),
    n: () => written.focus(),
    ArrowLeft: () => move("previous"),
    ArrowRight: () => move("next"),
  };
  written.addEventListener("keydown", ({ key, isComposing }) => ["Enter", "Escape"].includes(key) && !isComposing && written.blur());
  // A note on a document that has no verdict yet is saved with the verdict.
  written.addEventListener("change", () => one.verdict && save(one.verdict.verdict).then(() => say("Note saved"), showError));
  const button = (name, key, text) => el(`button.${name}`, {
    name, click: () => act(keys[key]), "aria-keyshortcuts": key, "aria-pressed": one.verdict?.verdict === name && "true",
  }, text, key.length === 1 && el("kbd", {}, key.toUpperCase()));
  return {
    keys,
    bar: el("div.judging", {},
      el("a", { href: listLink({ page: address().asked.page }) }, "List"),
      button("previous", "ArrowLeft", "← Previous"), button("next", "ArrowRight", "Next →"),
      written, button("keep", "k", "Keep"), button("drop", "d", "Drop"), one.verdict && button("undo", "u", "Undo")),
  };
}

// A judged document leaves the list of unjudged ones, so the way back is remembered.
const cameFrom = new Map();

// Go to the next or previous document, and return whether there is one.
async function move(step) {
  const { asked } = address();
  let found = { doc: step === "previous" && cameFrom.get(location.hash), searched: 0 };
  while (!found.doc && found.searched < 1) found = await ask(step, asked);
  if (!found.doc) return say(`This is the ${step === "next" ? "last" : "first"} document of the list`);
  history.pushState(null, "", documentLink(found.doc));
  if (step === "next") cameFrom.set(location.hash, asked.doc);
  await show();
  return true;
}

// This view leads to the unjudged document that is nearest a threshold.
async function judgeView() {
  const [first] = (await ask("documents", UNJUDGED)).documents;
  if (!first) return { title: "Judge", content: el("h1", {}, "Every document is judged") };
  history.replaceState(null, "", link("document", { ...UNJUDGED, doc: first.doc_id }));
  return documentView(address().asked);
}

async function verdictsView() {
  const found = await ask("verdicts");
  const counted = (documents, asked) => (documents ? el("a", { href: link("", asked) }, count(documents)) : "0");
  const cell = (agrees) => ([verdict, counts]) => counted(counts[agrees === "yes" ? 0 : 1], { verdict, agrees });
  const byRule = (key, agrees) => (one) => counted(one[key], { dropped_by: one.model, rule: one.rule, agrees });
  const heading = found.verdicts
    ? `The pipeline agrees with ${count(found.agreeing)} of ${plural(found.verdicts, "verdict")} (${percent(found.agreeing / found.verdicts)})`
    : "No document is judged yet";
  const enforce = () => act(() => ask("enforce", {}, {}).then(() => say("Enforced")).then(show));
  return {
    title: "Verdicts",
    content: el("div.verdicts", {},
      el("h1", {}, heading),
      note("Verdicts are saved in ", code(BUILD.seed), ". A text counts as kept if it reaches ", code(BUILD.verdict_stage), ". ",
        BUILD.tests_verdicts ? "A build fails if it newly goes against one." : "Without the standard package, no test reads them.",
        found.unmatched > 0 && ` This build lacks the text of ${plural(found.unmatched, "more verdict")}.`),
      el("p", {}, el("a", { href: link("judge") }, "Judge the documents nearest the thresholds")),
      found.enforceable > 0 && el("p.notice", {}, `The pipeline has come to agree with ${plural(found.enforceable, "verdict")} that no test holds it to. `,
        el("button", { name: "enforce", click: enforce }, "Enforce them")),
      found.verdicts > 0 && pair(
        el("section.card", {}, el("h2", {}, "Documents"),
          table([["Your verdict", ([verdict]) => verdict], ["#Pipeline agrees", cell("yes")], ["#Disagrees", cell("no")]], Object.entries(found.cells))),
        el("section.card", {}, el("h2", {}, "The rules that disagree most"),
          table([["Dropped for", (one) => code(ruleName(one.rule))], ["#Against you", byRule("against", "no")], ["#With you", byRule("with", "yes")]], found.rules)))),
  };
}

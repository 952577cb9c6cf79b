// Every view is an address, like #/document?doc=…&fate=dropped. The server is asked with the same parameters.

// This is filled with the server's description of the build.
const BUILD = {};
const RANGE = { ge: null, gt: null, le: null, lt: null };
const UNJUDGED = { sort: "nearest", verdict: "none" };

function address() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view, asked: Object.fromEntries(new URLSearchParams(query)) };
}

// A parameter that is null is left out.
const queryOf = (asked) => new URLSearchParams(Object.entries(asked).filter(([, value]) => (value ?? null) !== null)).toString();
const link = (view, asked = {}) => `#/${view}${queryOf(asked) && "?"}${queryOf(asked)}`;
const listLink = (changes) => link("", { ...address().asked, doc: null, part: null, page: null, ...changes });
const documentLink = (doc) => link("document", { ...address().asked, part: null, doc });
const narrow = (changes) => (location.hash = listLink(changes));

// Call the server's API. A request with a body is a POST.
async function ask(path, asked = {}, body = undefined) {
  const sent = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}?${queryOf(asked)}`, sent).catch(() => {
    throw new Error("The server does not answer. Run `etl browse` again.");
  });
  const reply = await response.json();
  if (reply.error) throw new Error(reply.error);
  document.body.classList.toggle("outdated", reply.is_outdated);
  return reply.answer;
}

// Show a brief message, which a screen reader also announces.
function say(text) {
  document.querySelector("#said").replaceChildren(el("span", {}, text));
}

const ruleName = (label) => (Object.hasOwn(BUILD.rule_names, label) ? BUILD.rule_names[label] : label);
const nameOf = (one) => one.url || one.id || one.doc_id;
const marked = (segments) => segments.map(([text, kinds]) => (kinds ? el(`mark.${kinds.replaceAll(" ", ".")}`, {}, text) : text));

function fateBadge(one) {
  if (one.fate === "dropped") return el("span.badge.fail", {}, `dropped by ${one.dropped_by}`);
  return el(one.fate === "kept" ? "span.badge.pass" : "span.badge", {}, one.fate === "kept" ? "kept" : "split into pieces");
}

function verdictBadge(verdict, agrees) {
  return verdict && el(agrees ? "span.badge" : "span.badge.warn", {}, `your verdict: ${verdict}${agrees ? "" : ", against the pipeline"}`);
}

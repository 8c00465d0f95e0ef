// The rules in words, conflicts among them, and the questions about pairs that add to them.
"use strict";

const FEW_COORDINATES = 6; // more of them are folded away under a pair
let asked = []; // the two records that Same and Different are about

function ruleItem(rule) {
  const { key, text, rows, off, weight, suspect } = rule;
  const change = (verb, to, more = () => ({})) => button(verb, () => act("change_rule", { key, to, ...more() }), `${verb}: ${text}`);
  const cost = make("input", { type: "number", min: 0, step: "any", value: 1, ariaLabel: `Cost of breaking: ${text}` });
  const softening = weight === null ? [make("label", { className: "faint" }, "cost if soft ", cost), change("Make soft", "soft", () => ({ weight: cost.valueAsNumber }))] : [change("Make hard", "hard")];
  return make(
    "li",
    {},
    Boolean(suspect) && make("span", { className: "tag suspect" }, "suspect"),
    weight !== null && make("span", { className: "tag" }, `soft, costs ${weight}`),
    make("span", { className: off ? "words off" : "words" }, text),
    rows && button("Show", async () => (await pick(...rows), page.overview.learns && openTab("pairs")), `Show: ${text}`),
    ...(off ? [change("Switch on", "on")] : [...softening, change("Switch off", "off")]),
    change("Remove", "removed"),
  );
}

const drawRules = latest(
  () => read("rules", { search: $("filter").value }),
  ({ rules, more }) => {
    const note = more ? "There are more. Search to find them." : rules.length ? "" : "None.";
    refill($("rules"), [...rules.map(ruleItem), note && make("li", { className: "faint" }, note)]);
  },
);

// An answer may take the place of those that it contradicts. If it is refused even so, none of them
// goes, and the next offer adds to the list.
function conflictOf({ rules, own, locks, why, repairs }, action, given) {
  const choice = (text, ...more) => make("li", {}, make("span", { className: "words" }, text), ...more);
  const dropped = given.instead_of ?? [];
  const verb = dropped.length ? "Drop this as well" : "Drop this instead";
  const drop = ({ key, text }) => choice(text, button(verb, () => act(action, { ...given, instead_of: [...dropped, key] }), `${verb}: ${text}`));
  const repair = ([text, at]) => choice(text, at !== null && button("Do this", () => act("repair", { at }), text));
  const unlock = ([row, name]) => choice(name, button("Unlock", () => act("lock", { rows: [row], on: false }), `Unlock ${name}`));
  const ways = action === "answer" ? own.map(drop) : repairs.map(repair);
  const lead = action !== "answer" ? "Any one of these makes it possible:" : dropped.length ? "Nothing was dropped, since it also contradicts:" : "That contradicts:";
  return [
    rules.length > 0 && make("p", {}, "These cannot all hold:"),
    sentences(rules),
    ...why.map((each) => make("p", {}, each)),
    ways.length > 0 && make("div", {}, make("strong", {}, lead), make("ul", { className: "choices" }, ...ways)),
    locks.length > 0 && make("div", {}, make("strong", {}, "These are locked. You can unlock one, and try again:"), make("ul", { className: "choices" }, ...locks.map(unlock))),
  ];
}

const drawPair = latest(
  () => (page.picked.length === 2 ? { question: page.picked } : read("question")),
  ({ question }) => {
    const [own, fresh] = [page.picked.length === 2, String(question.map((each) => each.row)) !== String(asked)];
    asked = question.map((each) => each.row);
    const none = "No question is left. Pick two records on the board to link them.";
    $("asking").textContent = own ? "Your pair: same cluster, or different?" : asked.length ? "Same cluster, or different?" : none;
    $("same").disabled = $("different").disabled = $("skip").disabled = !asked.length;
    const columns = page.overview.columns.map((each, at) => ({ ...each, at }));
    const row = ({ name, at }) => make("tr", {}, make("th", { scope: "row" }, name), ...question.map((each) => make("td", {}, each.cells[at])));
    const heads = question.map((each) => make("th", { scope: "col" }, each.name, make("div", { className: "faint" }, dot(each.cluster), each.title)));
    const [coordinates, others] = [true, false].map((kind) => columns.filter((each) => each.coordinate === kind).map(row));
    const folded = make("details", { open: coordinates.length <= FEW_COORDINATES || others.length < 2 }, make("summary", {}, `${coordinates.length} coordinates`), make("table", {}, ...coordinates));
    $("pair").replaceChildren(...(asked.length ? [make("table", {}, make("tr", {}, make("th", {}), ...heads), ...others), ...(coordinates.length ? [folded] : [])] : []));
    if (fresh) $("part-pairs").scrollTop = 0;
  },
);

parts.pairs = { draw: drawPair, picked: drawPair };
parts.rules = { draw: drawRules };

$("same").onclick = () => act("answer", { rows: asked, same: true });
$("different").onclick = () => act("answer", { rows: asked, same: false });
$("skip").onclick = () => (page.picked.length === 2 ? exclusively(pick, DOUBLE_CLICK_MS) : act("skip", { rows: asked }));
$("filter").oninput = drawRules;
onKeys($("filter"), ["Enter"], drawRules); // it would otherwise send the form
$("adding").onsubmit = (event) => (event.preventDefault(), act("add_rule", { text: $("rule").value }));

// The page's frame: requests, actions, and the panel at the side. Users' text goes into text nodes only.
"use strict";

const address = new URLSearchParams(location.search);
const $ = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const page = { overview: null, tab: null, picked: [], moved: [], busy: false, searching: false };
const parts = {}; // by tab, what draws it
const DOUBLE_CLICK_MS = 500;
const CATCH_UP_MS = 1000;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

const button = (text, onclick, ariaLabel = null, className = "") => make("button", { onclick, ariaLabel, className }, text);
const colour = (cluster) => page.overview.colours[cluster % page.overview.colours.length] ?? "#24292f";
const pickedRows = () => page.picked.map((each) => each.row);
const follows = () => page.overview.learns && $("follow").checked;

// Handles some keys in place of the browser, and leaves all others to it.
function onKeys(element, keys, handle) {
  element.addEventListener("keydown", (event) => {
    if (!keys.includes(event.key)) return;
    event.preventDefault();
    handle();
  });
}

function dot(cluster) {
  const element = make("span", { className: "dot" });
  element.style.background = colour(cluster);
  return element;
}

async function request(path, body = undefined) {
  const sent = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`${path}?${address}`, sent).catch(() => {
    throw new Error("satclust is not answering. Start it again and open the new address: your changes are saved.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

const read = async (part, given = {}) => (await request(`/read/${part}`, given)).json();

// Fetches and draws. If replies cross, only that to the latest request is used.
function latest(fetchIt, draw) {
  let last = 0;
  return async (...given) => {
    const turn = ++last;
    const found = await Promise.resolve(fetchIt(...given)).catch(complain);
    if (turn === last && found !== undefined) await draw(found);
  };
}

// Where the keyboard goes when its control has gone: to the record that was picked last, if that shows.
const home = () => (page.tab === "board" && memberAt(board.following)) || $(`tab-${page.tab}`);

// Replaces the children of an element, and keeps the keyboard's place in it.
function refill(parent, children) {
  const controls = () => [...parent.querySelectorAll("button, input, select")];
  const place = controls().indexOf(document.activeElement);
  parent.replaceChildren(...children.filter(Boolean));
  if (place >= 0) (controls()[place] ?? controls().at(-1) ?? home()).focus();
}

function tell(trouble, ...children) {
  $("outcome").className = trouble ? "trouble" : "";
  refill($("outcome"), children);
  $("outcome").scrollIntoView({ block: "nearest" });
}

function complain(error) {
  const own = error.constructor === Error; // any other kind is a fault in this page
  const [sentence, ...pointer] = (own ? error.message : "Something went wrong in the page. Reload it: your changes are saved.").split("\n");
  if (!own) console.error(error);
  tell(true, make("p", {}, sentence), pointer.length > 0 && make("p", { className: "code" }, pointer.join("\n")));
}

const sentences = (list, className = "") => make("ul", { className: `sentences ${className}` }, ...list.map((each) => make("li", {}, each)));

function movesList(moved) {
  const line = ([, name, from, to]) => `${name}: from ${from} to ${to}`;
  if (moved.length <= 4) return sentences(moved.map(line));
  const all = make("p", { className: "text long" }, moved.map(line).join("\n"));
  return make("details", { open: moved.length <= 30 }, make("summary", {}, `${number(moved.length)} records change cluster`), all);
}

function effectsOf({ moved, breaks, worse, better }) {
  const titled = (title, list, className) => list.length > 0 && make("div", { className }, make("strong", {}, title), sentences(list, "long"));
  return [movesList(moved), titled("Breaks", breaks, "worse"), titled("Worse", worse, "worse"), titled("Better", better, "better")].filter(Boolean);
}

// Shows what a move or a swap would do, or with null stops showing that.
const preview = latest(
  (given) => given && read("preview", given),
  (found) => {
    $("preview").hidden = !found?.moved.length;
    $("preview").replaceChildren(...(found ? [make("h2", {}, "That would do this"), ...effectsOf(found)] : []));
    previewTotals(found?.totals ?? {});
  },
);

// One action at a time, so that a key never acts on what has not been shown yet.
async function exclusively(work, leastMs = 0) {
  if (page.busy) return;
  document.body.ariaBusy = page.busy = true;
  const elapsed = new Promise((done) => setTimeout(done, leastMs));
  await work().catch(complain);
  await refresh().catch(complain);
  await elapsed;
  document.body.ariaBusy = page.busy = false;
}

// The second click of a double click, or a bouncing key, would act on what has just been drawn. So an
// action keeps the page busy for as long as a double click may take, unless it names what it acts on.
function act(action, given = {}) {
  const named = action === "move";
  return exclusively(() => send(action, given), named ? 0 : DOUBLE_CLICK_MS);
}

async function send(action, given) {
  const { points, version } = page.overview;
  preview(null);
  const report = await (await request(`/do/${action}`, { ...given, points, version, follow: follows() })).json();
  if (report.changed && ["answer", "skip", "move"].includes(action)) page.picked = [];
  if (report.changed && action === "add_rule") $("rule").value = "";
  if (report.conflict) return tell(true, make("p", {}, report.message), ...conflictOf(report.conflict, action, given));
  if (report.searching) return void watchSearch();
  showReport(report);
}

function showReport({ message, effects, offer }) {
  page.moved = effects?.moved.map(([row]) => row) ?? [];
  const choice = make("p", { className: "buttons" }, button("Apply", () => act("accept", { offer }), null, "main"), button("Leave it", () => tell(false)));
  const breaks = effects?.breaks.length > 0; // the draft's own panel lists what
  const lead = make("p", { className: "text" }, breaks ? `${message} That breaks a rule.` : message);
  tell(breaks, lead, offer && choice, ...(effects ? effectsOf({ ...effects, breaks: [] }) : []));
}

async function watchSearch() {
  if (page.searching) return;
  const [bar, best] = [make("progress", {}), make("p", { className: "text" })];
  let stop = false;
  page.searching = true;
  const stopping = button("Stop, and keep the best so far", () => (stop = true));
  tell(false, make("p", {}, "Improving what is not locked."), bar, make("p", {}, stopping), make("div", { ariaLive: "off" }, best));
  stopping.focus();
  try {
    for (;;) {
      const found = await read("search", { stop });
      if (!found.searching) return showReport(found);
      Object.assign(bar, { max: found.most, value: found.seconds });
      best.textContent = [`The best after ${Math.round(found.seconds)} s, of at most ${found.most}:`, ...found.goals].join("\n");
      await new Promise((done) => setTimeout(done, 250));
    }
  } catch (error) {
    complain(error);
  } finally {
    page.searching = false;
  }
}

// Picks a record beside any other, or lets it go; or picks just these two.
async function pick(...rows) {
  const old = pickedRows();
  const toggled = old.includes(rows[0]) ? old.filter((row) => row !== rows[0]) : [...old, ...rows].slice(-2);
  await drawPicked(rows.length === 1 ? toggled : rows);
  if (page.picked.length === 2) preview({ rows: pickedRows() });
  await parts[page.tab].picked?.();
}

function aboutPerson(person) {
  const { columns } = page.overview;
  const cells = columns.map((each, at) => [each.name, person.cells[at]]).filter(([, cell], at) => cell && !(columns[at].coordinate && columns.length > 12));
  const rows = (list) => make("table", {}, ...list.map(([name, value]) => make("tr", {}, make("th", {}, name), make("td", { className: "text" }, value))));
  const named = person.named.map(([kind, others]) => [kind, others.map(([, name, title]) => `${name} (${title})`).join("\n")]);
  const lock = button(person.locked ? "Unlock" : "Lock", () => act("lock", { rows: [person.row], on: !person.locked }), `${person.locked ? "Unlock" : "Lock"} ${person.name}`, "small end");
  const heading = make("h2", { className: "buttons" }, person.name, make("span", { className: "faint" }, dot(person.cluster), person.title), lock);
  return make("div", {}, heading, rows([...person.measures, ...named]), make("details", { open: !named.length && cells.length < 8 }, make("summary", {}, "All its cells"), rows(cells)));
}

function choicesFor([first, second]) {
  const rows = pickedRows();
  if (second) {
    const together = first.cluster === second.cluster && first.cluster >= 0;
    const answers = [button("Keep together", () => act("answer", { rows, same: true })), button("Keep apart", () => act("answer", { rows, same: false }))];
    const swap = first.cluster !== second.cluster && button("Swap", () => act("move", { rows }), null, "main");
    return [swap, button(together ? "Why not apart?" : "Why not together?", () => act("why_not", { rows })), ...answers];
  }
  const others = page.overview.targets.filter(([cluster]) => cluster !== first.cluster);
  const target = make("select", { id: "target", ariaLabel: `Cluster for ${first.name}` }, ...others.map(([cluster, title]) => new Option(title, cluster)));
  const given = () => ({ rows, cluster: Number(target.value) });
  target.onfocus = target.onchange = () => preview(given());
  onKeys(target, ["Enter"], () => act("move", given()));
  return others.length ? [target, button("Move", () => act("move", given()), null, "main"), button("Why not there?", () => act("why_not", given()))] : [];
}

const drawPicked = latest(
  (rows) => (rows.length ? read("people", { rows }) : { people: [] }),
  ({ people }) => {
    page.picked = people;
    preview(null);
    const hint = "Drag a record to another cluster, or onto \u201cswap\u201d. Or pick one or two: the arrow keys go from record to record, Enter picks, M moves, X swaps and L locks.";
    const children = people.length ? [...people.map(aboutPerson), make("p", { className: "buttons" }, ...choicesFor(people))] : [make("p", { className: "faint" }, hint)];
    refill($("picked"), children);
  },
);

const refresh = latest(
  () => read("overview", page.tab === "board" ? boardQuery() : {}),
  async (overview) => {
    const [fresh, first] = [overview.points !== page.overview?.points, !page.overview];
    if (fresh) Object.assign(page, { picked: [], moved: [] });
    page.overview = overview;
    const outliers = overview.outliers ? `, with ${number(overview.outliers)} left out as outliers` : "";
    $("totals").textContent = `${number(overview.count)} records in ${number(overview.used)} clusters${outliers}`;
    $("draft").hidden = !overview.draft;
    $("drafting").textContent = overview.broken.length ? "This is a draft, which breaks rules" : "This draft breaks no rule now. Mend keeps it.";
    $("broken").replaceWith(Object.assign(sentences(overview.broken, "long"), { id: "broken" }));
    Object.assign($("unlock"), { hidden: !overview.locked, textContent: `Unlock all ${number(overview.locked)}` });
    $("goals").replaceChildren(...overview.goals.map(([name, value]) => make("tr", {}, make("th", {}, name), make("td", {}, value))));
    Object.assign($("tab-map"), { hidden: !overview.drawn, textContent: overview.is_map ? "Map" : "Picture" });
    $("tab-pairs").hidden = $("following").hidden = $("order").hidden = !overview.learns;
    if (overview.searching) watchSearch();
    if (first) {
      $("follow").checked = !overview.is_map;
      return openTab(overview.is_map && overview.drawn ? "map" : overview.learns ? "pairs" : "board");
    }
    const picking = drawPicked(pickedRows());
    await parts[page.tab].draw(overview);
    await picking;
  },
);

function openTab(tab) {
  page.tab = tab;
  for (const each of Object.keys(parts)) {
    $(`tab-${each}`).ariaSelected = each === tab;
    $(`part-${each}`).hidden = each !== tab;
  }
  return refresh();
}

async function download(name) {
  const href = URL.createObjectURL(await (await request(`/download/${name}`)).blob());
  make("a", { href, download: page.overview.draft ? `draft-${name}` : name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Changes from another tab, or from a command.
async function catchUp() {
  if (page.busy || document.hidden || !page.overview || document.body.classList.contains("dragging")) return;
  const { version } = await (await request("/version")).json();
  if (version !== page.overview.version && !page.busy) await refresh();
}

const KEYS = {
  u: () => $("undo").click(),
  "/": () => $("search").focus(),
  m: () => $("target")?.focus(),
  x: () => page.picked.length === 2 && act("move", { rows: pickedRows() }),
  l: () => page.picked.length && act("lock", { rows: pickedRows(), on: !page.picked.every((each) => each.locked) }),
  escape: () => pick(),
  s: () => page.tab === "pairs" && $("same").click(),
  d: () => page.tab === "pairs" && $("different").click(),
  k: () => page.tab === "pairs" && $("skip").click(),
};

function onKey(event) {
  const key = event.key.toLowerCase();
  if (event.repeat && key === "enter") {
    event.preventDefault(); // a key that is held presses nothing again
    return event.stopPropagation();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || !page.overview) return;
  if (event.target.matches("input:not([type=checkbox]), select")) return key === "escape" ? home().focus() : undefined;
  if (!Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  KEYS[key]();
}

document.addEventListener("DOMContentLoaded", () => {
  for (const tab of Object.keys(parts)) $(`tab-${tab}`).onclick = () => openTab(tab);
  for (const action of ["undo", "improve", "mend", "discard"]) $(action).onclick = () => act(action);
  for (const each of document.querySelectorAll("[data-download]")) each.onclick = () => exclusively(() => download(each.dataset.download));
  $("unlock").onclick = () => act("lock", { on: false });
  document.addEventListener("keydown", onKey, { capture: true });
  setInterval(() => catchUp().catch(complain), CATCH_UP_MS);
  exclusively(async () => {});
});

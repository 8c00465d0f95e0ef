// The review page. Users' text goes into text nodes only, and never to Plotly, which reads markup.
"use strict";

const token = new URLSearchParams(location.search).get("token");
const $ = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const page = { overview: null, picked: [], moved: [], box: [], offset: 0, busy: false };
const DOUBLE_CLICK_MS = 500;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const button = (text, onclick, ariaLabel) => make("button", { onclick, ariaLabel }, text);
const colour = (cluster) => page.overview.colours[cluster % page.overview.colours.length] ?? "#24292f";
const clusterName = (cluster) => (cluster < 0 ? "outlier" : `cluster ${cluster}`);
const shown = () => (page.picked.length ? page.picked : page.overview.question);

function badge(cluster) {
  const dot = make("span", { className: "dot" });
  dot.style.background = colour(cluster);
  return make("span", {}, dot, clusterName(cluster));
}

async function call(path, query = {}, body = undefined) {
  const entries = Object.entries({ ...query, token }).flatMap(([key, value]) => [value].flat().map((each) => [key, each]));
  const sent = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}?${new URLSearchParams(entries)}`, sent).catch(() => {
    throw new Error("satclust is not answering. Start it again and open the new address: saved answers are kept.");
  });
  const found = await response.json();
  if (!response.ok) throw new Error(found.error);
  return found;
}

// Fills a part of the page. If replies cross, only that to the latest request is used.
function part(fetchIt, draw) {
  let latest = 0;
  return async () => {
    const turn = ++latest;
    const found = await fetchIt().catch(complain);
    if (found && turn === latest) await draw(found);
  };
}

// Replaces the children of a list, and keeps the keyboard's place in it.
function refill(parent, children) {
  const controls = () => [...parent.querySelectorAll("button, input")];
  const place = controls().indexOf(document.activeElement);
  parent.replaceChildren(...children);
  if (place >= 0) (controls()[place] ?? controls().at(-1) ?? $("asking")).focus();
}

function tell(trouble, ...children) {
  $("outcome").className = trouble ? "trouble" : "";
  refill($("outcome"), children);
}

function complain(error) {
  tell(true, make("p", {}, error.message));
}

function drawPair() {
  const records = shown();
  const own = page.picked.length === 1 ? "Pick a second record" : "Your pair: same cluster, or different?";
  const none = "No question is left. Pick two records to link them.";
  $("asking").textContent = page.picked.length ? own : records.length ? "Same cluster, or different?" : none;
  const heads = records.map((each) => make("th", { scope: "col" }, each.name, make("div", { className: "faint" }, badge(each.cluster))));
  const { columns, summary } = page.overview;
  const order = [...new Set([...summary, ...columns.keys()])];
  const rows = order.map((at) => make("tr", {}, make("th", { scope: "row" }, columns[at]), ...records.map((each) => make("td", {}, each.cells[at]))));
  $("pair").replaceChildren(...(records.length ? [make("tr", {}, make("th", {}), ...heads), ...rows] : []));
  $("same").disabled = $("different").disabled = records.length !== 2;
  $("skip").disabled = !records.length;
}

async function pick(...rows) {
  const old = page.picked.map((each) => each.row);
  const toggled = old.includes(rows[0]) ? old.filter((row) => row !== rows[0]) : [...old, rows[0]].slice(-2);
  page.picked = (await call("records", { row: rows.length === 1 ? toggled : rows }).catch(complain)) ?? [];
  drawPair();
  if (page.picked.length === 2) $("asking").focus();
  await Promise.all([drawPicture(), drawMembers()]);
}

const drawPicture = part(
  () => call("picture", { box: page.box, row: [...shown().map((each) => each.row), ...page.moved] }),
  async (found) => {
    const trace = (places, more) => {
      const [x, y, customdata] = ["x", "y", "rows"].map((name) => places.map((at) => found[name][at]));
      return { x, y, customdata, mode: "markers", hoverinfo: "skip", ...more };
    };
    const placesOf = (rows) => rows.map((row) => found.rows.indexOf(row)).filter((at) => at >= 0);
    const shapes = ["circle", "square", "triangle-up", "diamond", "triangle-down"];
    const marker = {
      size: found.rows.length > 800 ? 5 : 8,
      color: found.labels.map(colour),
      symbol: found.labels.map((label) => shapes[label % shapes.length] ?? "x"),
    };
    const ring = (size, color) => ({ size, color, symbol: "circle-open", line: { width: 2 } });
    const traces = [
      trace([...found.rows.keys()], { marker, text: found.labels.map(clusterName), hoverinfo: "text", showlegend: false }),
      trace(placesOf(page.moved), { name: "moved", marker: ring(13, "#cf222e") }),
      trace(placesOf(shown().map((each) => each.row)), { name: "this pair", mode: "markers+lines", marker: ring(17, "#24292f"), line: { dash: "dot", width: 1.5 } }),
    ];
    const axis = () => ({ zeroline: false, gridcolor: "#eef1f4" });
    const layout = { margin: { l: 40, r: 5, t: 25, b: 25 }, xaxis: axis(), yaxis: axis(), uirevision: page.overview.points, hovermode: "closest", showlegend: true, legend: { orientation: "h", y: 1, yanchor: "bottom" } };
    const fresh = !$("picture").on;
    await Plotly.react("picture", traces, layout, { responsive: true, displaylogo: false, showTips: false, doubleClick: "autosize", modeBarButtons: [["zoom2d", "pan2d", "autoScale2d"]] });
    $("caption").textContent = found.caption;
    if (!fresh) return;
    $("picture").on("plotly_click", (event) => pick(event.points[0].customdata));
    $("picture").on("plotly_relayout", () => {
      const { xaxis, yaxis } = $("picture").layout;
      page.box = xaxis.autorange && yaxis.autorange ? [] : [...xaxis.range, ...yaxis.range];
      drawPicture();
    });
  },
);

function memberRow(record) {
  const value = record.cluster < 0 ? "" : record.cluster;
  const target = make("input", { type: "number", min: 0, value, placeholder: value === "" ? "outlier" : "", ariaLabel: `Cluster for ${record.name}` });
  const move = () => {
    if (!Number.isInteger(target.valueAsNumber)) return complain(new Error(`Type the number of a cluster for ${record.name}.`));
    return act("move", { rows: [record.row], cluster: target.valueAsNumber });
  };
  target.addEventListener("focus", () => target.select()); // so that a typed number replaces it
  target.addEventListener("keydown", (event) => {
    if (event.key === "Enter") move();
  });
  const picker = button("Pick", () => pick(record.row), `Pick ${record.name}`);
  picker.ariaPressed = page.picked.some((each) => each.row === record.row);
  const cells = page.overview.summary.map((at) => make("td", { title: record.cells[at] }, record.cells[at]));
  return make("tr", {}, make("td", {}, record.name), ...cells, make("td", {}, picker, target, button("Move", move, `Move ${record.name}`)));
}

const drawMembers = part(
  () => call("members", { cluster: $("cluster").value, order: $("order").value, search: $("search").value, offset: page.offset }),
  (found) => {
    const names = ["record", ...page.overview.summary.map((at) => page.overview.columns[at]), ""];
    refill($("members"), [make("tr", {}, ...names.map((name) => make("th", { scope: "col" }, name))), ...found.records.map(memberRow)]);
    const last = page.offset + found.records.length;
    $("range").textContent = found.records.length ? `${number(page.offset + 1)} to ${number(last)} of ${number(found.total)}` : "No records.";
    for (const [id, offset] of [["previous", page.offset - found.page], ["next", page.offset + found.page]]) {
      $(id).disabled = offset < 0 || offset >= found.total;
      $(id).onclick = () => ((page.offset = offset), drawMembers());
    }
  },
);

function constraintItem(constraint, verb, onclick) {
  const mark = constraint.suspect ? [make("span", { className: "suspect" }, "suspect")] : [];
  const look = constraint.rows ? [button("Show", () => pick(...constraint.rows), `Show: ${constraint.text}`)] : [];
  return make("li", {}, ...mark, make("span", {}, constraint.text), ...look, button(verb, onclick, `${verb}: ${constraint.text}`));
}

const drawConstraints = part(
  () => call("constraints", { search: $("filter").value }),
  (found) => {
    const items = found.constraints.map((each) => constraintItem(each, "Remove", () => act("drop", { key: each.key })));
    const note = found.more ? "There are more. Search to find them." : items.length ? "" : "None.";
    refill($("constraints"), [...items, ...(note ? [make("li", { className: "faint" }, note)] : [])]);
  },
);

async function refresh() {
  const overview = await call("overview");
  if (overview.points !== page.overview?.points) Object.assign(page, { picked: [], moved: [], box: [] });
  page.overview = overview;
  const outliers = overview.outliers ? `, with ${number(overview.outliers)} left out as outliers` : "";
  $("totals").textContent = `${number(overview.count)} records in ${number(overview.clusters.length)} clusters${outliers}`;
  const chosen = $("cluster").options.length ? $("cluster").value : String(overview.clusters[0][0]);
  const options = overview.clusters.map(([cluster, size]) => new Option(`cluster ${cluster} (${number(size)})`, cluster));
  if (overview.outliers) options.push(new Option(`outliers (${number(overview.outliers)})`, -1));
  $("cluster").replaceChildren(new Option("all clusters", ""), ...options);
  $("cluster").value = options.some((each) => each.value === chosen) ? chosen : "";
  drawPair();
  drawPicture();
  await Promise.all([drawMembers(), drawConstraints()]);
}

function describeMoves({ moved, count }) {
  if (count === null) return "";
  const names = moved.slice(0, 6).map((each) => `${each.name} to ${each.cluster < 0 ? "the outliers" : each.cluster}`).join(", ");
  return count ? ` Moved ${number(count)}: ${names}${count > 6 ? " and more" : ""}.` : " Nothing moved.";
}

// One action at a time, so that a key never answers a question that has not been shown yet.
async function exclusively(work, leastMs = 0) {
  if (page.busy) return;
  document.body.ariaBusy = page.busy = true;
  const elapsed = new Promise((done) => setTimeout(done, leastMs));
  await work().catch(complain);
  await refresh().catch(complain);
  await elapsed;
  document.body.ariaBusy = page.busy = false;
}

// `given.instead_of` lists the constraints to drop in the same step. If the action is refused even
// so, none of them goes, and the next offer adds to the list.
async function send(action, given) {
  const report = await call(action, {}, { ...given, points: page.overview.points, version: page.overview.version });
  if (report.accepted) {
    Object.assign(page, { picked: [], moved: report.moved.map((each) => each.row) });
    return tell(false, make("p", {}, report.message + describeMoves(report)));
  }
  const dropped = given.instead_of ?? [];
  const retry = (key) => act(action, { ...given, instead_of: [...dropped, key] });
  const verb = dropped.length ? "Drop this as well" : "Drop this instead";
  const items = report.conflict.map((each) => constraintItem(each, verb, () => retry(each.key)));
  const why = make("details", {}, make("summary", {}, "Why"), make("pre", {}, report.why));
  const lead = dropped.length ? " Nothing was dropped, since it also contradicts:" : " That contradicts:";
  tell(true, make("p", {}, report.message + (items.length ? lead : "")), make("ul", {}, ...items), why);
}

// The second click of a double click, or a bouncing key, would act on what has just been drawn.
// So an action keeps the page busy for at least as long as a double click may take.
function act(action, given = {}) {
  return exclusively(() => send(action, given), DOUBLE_CLICK_MS);
}

for (const action of ["same", "different", "skip", "undo"]) {
  $(action).onclick = () => {
    if (action === "skip" && page.picked.length) return exclusively(async () => pick(), DOUBLE_CLICK_MS);
    return act(action, { rows: shown().map((each) => each.row) });
  };
}
for (const id of ["cluster", "order", "search"]) $(id).oninput = () => ((page.offset = 0), drawMembers());
$("filter").oninput = drawConstraints;

// A key that is held presses nothing again.
document.addEventListener(
  "keydown",
  (event) => {
    if (event.repeat && event.key === "Enter") {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  { capture: true },
);
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, select")) return event.key === "Escape" ? $("asking").focus() : undefined;
  const target = { s: "same", d: "different", k: "skip", u: "undo", "/": "search" }[event.key.toLowerCase()];
  if (!target) return;
  event.preventDefault();
  target === "search" ? $(target).focus() : $(target).click();
});
document.addEventListener("visibilitychange", () => document.hidden || exclusively(async () => {}));

exclusively(async () => {});

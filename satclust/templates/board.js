// The board: a card for each cluster. Members are moved by dragging, or picked by a click or the keys.
"use strict";

const board = { offset: 0, lengths: {}, drawn: new Map(), dragged: null, over: null, following: null };
const boardQuery = () => ({ board: true, search: $("search").value, order: $("order").value, offset: board.offset, lengths: board.lengths });
const MORE_MEMBERS = 200;

function totalRows(totals) {
  return totals.map(({ heading, value, limits, outside }) =>
    make("tr", { className: outside ? "outside" : "" }, make("th", { title: heading }, heading), make("td", {}, value, make("span", { className: "faint" }, limits))),
  );
}

// Shows the totals that some clusters would have, and the present ones of all the others.
function previewTotals(byCluster) {
  for (const [cluster, { card, element }] of board.drawn) {
    const [table, totals] = [element.querySelector(".totals"), byCluster[cluster]];
    if (!totals && !table.classList.contains("previewed")) continue;
    table.classList.toggle("previewed", Boolean(totals));
    table.replaceChildren(...totalRows(totals ?? card.totals));
  }
}

function memberOf({ row, name, words, locked, marked, drafted, own }) {
  const tag = (text, className = "", title = "") => make("span", { className: `tag ${className}`, title }, text);
  const label = make("span", { className: "name", title: words || name }, name, words && make("span", { className: "faint" }, ` ${words}`));
  const className = ["member", locked && "locked", marked && "marked", drafted && "drafted"].filter(Boolean).join(" ");
  const ariaLabel = [name, locked && "locked", marked && "breaks a rule"].filter(Boolean).join(", ");
  const element = make("div", { className, role: "button", draggable: true, tabIndex: -1, ariaLabel }, label, tag("swap", "swap"), own && tag(own[1], "", own[0]));
  element.dataset.row = row;
  return element;
}

function cardOf(card) {
  const { cluster, title, size, locked, totals, members, more } = card;
  const verb = locked ? "Unlock" : "Lock";
  const lock = size > 0 && cluster >= 0 && button(verb, () => act("lock", { cluster, on: !locked }), `${verb} all of ${title}`);
  const showMore = () => ((board.lengths[cluster] = members.length + MORE_MEMBERS), refresh());
  const element = make(
    "div",
    { className: "card", role: "group", ariaLabel: title },
    make("h3", {}, dot(cluster), make("span", { title }, title), lock),
    make("table", { className: "totals" }, ...totalRows(totals)),
    ...members.map(memberOf),
    more > 0 && button(`${number(more)} more`, showMore, null, "small"),
  );
  element.dataset.cluster = cluster;
  element.querySelector(".member")?.setAttribute("tabindex", 0);
  return element;
}

const memberAt = (row) => $("cards").querySelector(`[data-row="${row}"]`);

function markPicked() {
  for (const each of $("cards").querySelectorAll("[aria-pressed], .named")) {
    each.ariaPressed = null;
    each.classList.remove("named");
  }
  for (const person of page.picked) {
    memberAt(person.row)?.setAttribute("aria-pressed", true);
    for (const [row] of person.named.flatMap(([, others]) => others)) memberAt(row)?.classList.add("named");
  }
}

// Only the cards that have changed are made again. The keyboard stays with its record.
function drawBoard({ board: found }) {
  if (!found) return;
  const [old, active] = [board.drawn, document.activeElement];
  const [row, cluster] = [active.dataset.row, active.closest(".card")?.dataset.cluster];
  board.drawn = new Map();
  for (const card of found.cards) {
    const [text, known] = [JSON.stringify(card), old.get(card.cluster)];
    board.drawn.set(card.cluster, known?.text === text ? known : { card, text, element: cardOf(card) });
  }
  const elements = [...board.drawn.values()].map((each) => each.element);
  if (elements.length && elements.length === $("cards").children.length) {
    elements.forEach((element, at) => element === $("cards").children[at] || $("cards").children[at].replaceWith(element));
  } else {
    $("cards").replaceChildren(...(elements.length ? elements : ["No record matches."]));
  }
  $("cards").className = found.cards.some((card) => card.members[0]?.words || card.members[0]?.name.length > 40) ? "wordy" : elements.length > 2 ? "few" : "";
  if (document.activeElement === document.body) {
    const lost = row ?? board.following;
    (memberAt(lost) ?? board.drawn.get(Number(cluster))?.element.querySelector("button"))?.focus({ preventScroll: true });
  }
  board.offset = found.offset;
  $("paging").hidden = found.total <= found.page;
  $("range").textContent = `Clusters ${number(found.offset + 1)} to ${number(found.offset + found.cards.length)} of ${number(found.total)}`;
  for (const [id, offset] of [["previous", found.offset - found.page], ["next", found.offset + found.page]]) {
    $(id).disabled = offset < 0 || offset >= found.total;
    $(id).onclick = () => ((board.offset = offset), refresh());
  }
  markPicked();
}

// What dropping the dragged record here would ask for, and what to light up.
function dropAt(event) {
  const [swap, card] = [event.target.closest(".swap"), event.target.closest(".card")];
  if (board.dragged === null || !card || card.contains(memberAt(board.dragged))) return [null, null];
  if (swap) return [{ rows: [board.dragged, Number(swap.parentElement.dataset.row)] }, swap];
  return [{ rows: [board.dragged], cluster: Number(card.dataset.cluster) }, card];
}

function hoverOver(given, element) {
  if (element === board.over) return;
  board.over?.classList.remove("target");
  element?.classList.add("target");
  board.over = element;
  preview(given);
}

function stepFrom(member, key) {
  const members = (card) => [...(card?.querySelectorAll(".member") ?? [])];
  const cards = [...$("cards").children].filter((card) => members(card).length);
  const card = member.closest(".card");
  const at = members(card).indexOf(member);
  const [across, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
  const there = members(cards[cards.indexOf(card) + across]);
  there[Math.min(at + down, there.length - 1)]?.focus();
}

function pickMember(member) {
  board.following = member.dataset.row;
  return pick(Number(member.dataset.row));
}

parts.board = { draw: drawBoard, picked: markPicked };

Object.assign($("cards"), {
  onclick: (event) => event.target.closest(".member") && pickMember(event.target.closest(".member")),
  onkeydown(event) {
    if (!event.target.matches(".member") || !/^(Arrow\w+|Enter| )$/.test(event.key)) return;
    event.preventDefault();
    if (event.key.startsWith("Arrow")) stepFrom(event.target, event.key);
    else pickMember(event.target);
  },
  ondragstart(event) {
    board.dragged = event.target.dataset?.row ? Number(event.target.dataset.row) : null;
    event.dataTransfer.effectAllowed = "move";
    event.dataTransfer.setData("application/x-satclust", "");
    document.body.classList.add("dragging");
  },
  ondragenter: (event) => dropAt(event)[0] && event.preventDefault(),
  ondragover(event) {
    const [given, element] = dropAt(event);
    if (given) event.preventDefault();
    hoverOver(given, element);
  },
  ondrop(event) {
    const [given] = dropAt(event);
    event.preventDefault();
    if (given) act("move", given);
  },
  ondragend() {
    board.dragged = null;
    document.body.classList.remove("dragging");
    hoverOver(null, null);
  },
});
$("search").oninput = $("order").oninput = () => ((board.offset = 0), openTab("board"));
onKeys($("search"), ["Enter", "ArrowDown"], () => refresh().then(() => $("cards").querySelector(".member")?.focus()));

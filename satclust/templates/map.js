// The map, or the picture of other points: areas and sites on a canvas, with one scale for both axes.
"use strict";

const map = { points: null, shapes: [], boxes: [], state: null, width: 0, height: 0, scale: 1, x: 0, y: 0, pressed: null, hovered: null, frame: 0 };
const canvas = $("map");
const REACH = 9; // pixels within which a site is under the pointer
const measure = () => Object.assign(map, { width: canvas.clientWidth, height: canvas.clientHeight });
const isSite = (row) => map.shapes[row][0]?.length === 2;
const toScreen = (x, y) => [(x - map.x) * map.scale + map.width / 2, (map.y - y) * map.scale + map.height / 2];
const toMap = (x, y) => [(x - map.width / 2) / map.scale + map.x, map.y - (y - map.height / 2) / map.scale];

function boxOf(rings) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const ring of rings) {
    for (let at = 0; at < ring.length; at++) {
      box[at % 2] = Math.min(box[at % 2], ring[at]);
      box[2 + (at % 2)] = Math.max(box[2 + (at % 2)], ring[at]);
    }
  }
  return box;
}

function trace(context, row, radius) {
  for (const ring of map.shapes[row]) {
    const [x, y] = toScreen(ring[0], ring[1]);
    if (ring.length === 2) context.moveTo(x + radius, y), context.arc(x, y, radius, 0, 2 * Math.PI);
    else {
      context.moveTo(x, y);
      for (let at = 2; at < ring.length; at += 2) context.lineTo(...toScreen(ring[at], ring[at + 1]));
      context.closePath();
    }
  }
}

// The palette has eight colours. Later clusters get them lighter and darker, in turn.
function shade(cluster) {
  const turn = Math.floor(cluster / page.overview.colours.length) % 3;
  return turn > 0 ? `color-mix(in srgb, ${colour(cluster)} 55%, ${turn === 1 ? "white" : "black"})` : colour(cluster);
}

function paint() {
  const [ratio, context] = [devicePixelRatio, canvas.getContext("2d")];
  if (!map.state || map.state.labels.length !== map.shapes.length) return;
  measure();
  Object.assign(canvas, { width: map.width * ratio, height: map.height * ratio });
  context.scale(ratio, ratio);
  const [[left, top], [right, bottom]] = [toMap(0, 0), toMap(map.width, map.height)];
  const inView = (row) => map.boxes[row][2] >= left && map.boxes[row][0] <= right && map.boxes[row][3] >= bottom && map.boxes[row][1] <= top;
  const shown = [...map.shapes.keys()].filter(inView);
  const radius = Math.min(Math.max(110 / Math.sqrt(shown.length), 0.8), 6);
  const draw = (row, size, how) => (context.beginPath(), trace(context, row, size), how());
  const square = (row, side) => {
    const box = map.boxes[row];
    const [x, y] = toScreen((box[0] + box[2]) / 2, (box[1] + box[3]) / 2);
    context.fillRect(x - side / 2, y - side / 2, side, side);
  };
  Object.assign(context, { strokeStyle: "white", lineWidth: shown.length < 3000 ? 0.7 : 0.1 });
  for (const [cluster, rows] of Map.groupBy(shown, (row) => map.state.labels[row])) {
    context.fillStyle = shade(cluster);
    for (const row of rows) {
      if (radius < 2 && isSite(row)) square(row, 2 * radius); // far quicker than a circle
      else draw(row, radius, () => (context.fill("evenodd"), isSite(row) || context.stroke()));
    }
  }
  context.fillStyle = "#1f2328";
  for (const row of map.state.locked.filter(inView)) square(row, radius / 1.5);
  const outlines = [[page.moved, "#1f2328", 1.2, [3, 2]], [map.state.marked, "#cf222e", 2.5, []], [pickedRows(), "#1f2328", 3, []]];
  for (const [rows, strokeStyle, lineWidth, dashes] of outlines) {
    Object.assign(context, { strokeStyle, lineWidth }).setLineDash(dashes);
    for (const row of rows.filter(inView)) draw(row, radius + 3, () => context.stroke());
  }
}

function repaint() {
  cancelAnimationFrame(map.frame);
  map.frame = requestAnimationFrame(paint);
}

function showAll() {
  measure();
  const [left, bottom, right, top] = boxOf(map.boxes.filter((box) => box[0] <= box[2]));
  const scale = Math.min((map.width - 30) / (right - left || 1), (map.height - 30) / (top - bottom || 1));
  Object.assign(map, { scale, x: (left + right) / 2, y: (bottom + top) / 2 });
  repaint();
}

function zoom(factor, x = map.width / 2, y = map.height / 2) {
  const before = toMap(x, y);
  map.scale = Math.min(Math.max(map.scale * factor, 1e-3), 100);
  const after = toMap(x, y);
  Object.assign(map, { x: map.x + before[0] - after[0], y: map.y + before[1] - after[1] });
  repaint();
}

// The area that the pointer is in, or else the nearest site within reach; or null.
function rowAt({ offsetX, offsetY }) {
  const [[x, y], context] = [toMap(offsetX, offsetY), canvas.getContext("2d")];
  let [found, least] = [null, REACH / map.scale];
  for (const [row, box] of map.boxes.entries()) {
    if (x < box[0] - least || x > box[2] + least || y < box[1] - least || y > box[3] + least) continue;
    if (isSite(row)) {
      const distance = Math.hypot(x - box[0], y - box[1]);
      if (distance < least) [found, least] = [row, distance];
      continue;
    }
    context.beginPath();
    trace(context, row, 0);
    if (context.isPointInPath(offsetX * devicePixelRatio, offsetY * devicePixelRatio, "evenodd")) return row;
  }
  return found;
}

const showName = latest(
  (row) => (row === null ? null : read("people", { rows: [row] })),
  (found) => {
    const person = found?.people[0];
    $("hover").hidden = !person;
    $("hover").textContent = person ? `${person.name} ${person.words} (${person.title}${person.locked ? ", locked" : ""})` : "";
  },
);

// What dropping the dragged record on a row would ask for.
function moveOnto(row) {
  const [dragged, { labels }] = [map.pressed.dragged, map.state];
  return row === null || labels[row] === labels[dragged] ? null : { rows: [dragged], cluster: labels[row] };
}

async function drawMap({ points }) {
  if (map.points !== points) {
    const { shapes, caption } = await read("picture");
    Object.assign(map, { points, shapes, boxes: shapes.map(boxOf) });
    $("caption").textContent = caption && `${caption.replace(/\.$/, "")}.`;
    map.fitted = false;
  }
  map.state = await read("labels");
  const entries = map.state.legend.map(([cluster, title, size, totals]) => {
    const limited = totals.filter((each) => each.limits).map((each) => make("span", { className: each.outside ? "outside" : "faint" }, ` ${each.heading} ${each.value}${each.limits}`));
    const mark = dot(cluster);
    mark.style.background = shade(cluster);
    return make("li", {}, mark, `${title} (${number(size)})`, ...limited);
  });
  const others = page.overview.used - map.state.legend.filter(([cluster]) => cluster >= 0).length;
  $("legend").replaceChildren(...entries, ...(others > 0 ? [make("li", {}, `and ${number(others)} more`)] : []));
  if (!map.fitted) showAll();
  map.fitted = true;
  paint();
}

parts.map = { draw: drawMap, picked: repaint };

Object.assign(canvas, {
  onpointerdown(event) {
    const row = rowAt(event);
    map.pressed = { row, dragged: pickedRows().includes(row) ? row : null, x: event.offsetX, y: event.offsetY, left: false };
    canvas.setPointerCapture(event.pointerId);
  },
  onpointermove(event) {
    const pressed = map.pressed;
    if (pressed && Math.hypot(event.offsetX - pressed.x, event.offsetY - pressed.y) > 4) pressed.left = true;
    if (pressed?.left && pressed.dragged === null) {
      Object.assign(map, { x: map.x - (event.offsetX - pressed.x) / map.scale, y: map.y + (event.offsetY - pressed.y) / map.scale });
      Object.assign(pressed, { x: event.offsetX, y: event.offsetY });
      return repaint();
    }
    const row = rowAt(event);
    Object.assign($("hover").style, { left: `${event.offsetX + 14}px`, top: `${event.offsetY + 14}px` });
    if (row === map.hovered) return;
    showName((map.hovered = row));
    if (pressed?.left) preview(moveOnto(row));
  },
  onpointerup(event) {
    const pressed = map.pressed;
    const given = pressed?.left && pressed.dragged !== null && moveOnto(rowAt(event));
    map.pressed = null;
    if (given) act("move", given);
    else if (pressed && !pressed.left && pressed.row !== null) pick(pressed.row);
  },
  onpointerleave: () => showName((map.hovered = null)),
  onwheel(event) {
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.25 : 0.8, event.offsetX, event.offsetY);
  },
});
$("zoom-in").onclick = () => zoom(2);
$("zoom-out").onclick = () => zoom(0.5);
$("zoom-all").onclick = showAll;
new ResizeObserver(repaint).observe(canvas);

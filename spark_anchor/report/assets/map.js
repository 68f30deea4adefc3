// The map: near topics share words or documents, and lines join related ones.
// A topic's place runs from 0 to 1 each way, and the sight covers 1 / zoom of that around the centre.

const MOST_LINKS = 300;
const MOST_ZOOM = 64;
const MAP_MARGIN = 72; // pixels, for the largest circle
const LEAST_DRAG = 5; // pixels. Less is a click.

function makeSight(zoom, centre) {
  if (!(zoom > 1) || !centre.every(Number.isFinite)) return WHOLE_MAP;
  return { zoom: Math.min(zoom, MOST_ZOOM), centre: centre.map((value) => clamp(value, 0, 1)) };
}

// Moves the sight, and widens it as far as it must, to hold all that the search found.
function frameMatches() {
  if (!state.matches?.size || !topics[0].place) return;
  const sides = [0, 1].map((n) => listMatching().map(({ place }) => place[n]));
  const span = Math.max(...sides.map((values) => Math.max(...values) - Math.min(...values)));
  const middle = sides.map((values) => (Math.max(...values) + Math.min(...values)) / 2);
  state.map = makeSight(Math.min(state.map.zoom, 1 / span), middle);
}

function makeMapView() {
  const label = "A map of the topics. J and K move through them, the arrows pan, and the table lists them all.";
  const handlers = { onclick, onkeydown, onpointerdown, onpointermove, onpointerup: endDrag, onpointercancel: endDrag };
  const chart = el("div", { id: "map", role: "img", tabindex: 0, "aria-label": label, ...handlers });
  const selection = el("rect");
  const sortByPrevalence = (some) => [...some].sort((a, b) => b.prevalence - a.prevalence);
  const links = sortByPrevalence(topics).flatMap((topic) => topic.related.slice(0, 2).map((other) => [topic, other])).slice(0, MOST_LINKS);
  let drag = null; // where it began, and whether it pans or draws a box to zoom to
  let wasDragged = false;
  let drawnFor = null;

  const look = (zoom, centre) => adjust({ map: makeSight(zoom, centre) });
  const getSize = () => [chart.clientWidth, chart.clientHeight];
  const getScales = () => getSize().map((length) => state.map.zoom * Math.max(length - MAP_MARGIN, 1)); // pixels to a unit

  function locate(event) {
    const { left, top } = chart.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  function onclick(event) {
    if (!wasDragged && event.target.dataset.id) openTopic(topics[event.target.dataset.id]);
  }

  function onkeydown(event) {
    const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!steps || event.altKey) return;
    event.preventDefault();
    const { zoom, centre } = state.map;
    look(zoom, centre.map((value, n) => value + steps[n] / (4 * zoom)));
  }

  function onpointerdown(event) {
    const isPan = state.map.zoom > 1 && !event.shiftKey;
    const canDrag = event.isPrimary && !event.button && (isPan || event.pointerType === "mouse");
    drag = canDrag ? { isPan, from: locate(event), centre: state.map.centre } : null;
    wasDragged = false;
  }

  function onpointermove(event) {
    if (!drag || !event.isPrimary || !event.buttons) return;
    const moves = locate(event).map((value, n) => value - drag.from[n]);
    if (!wasDragged && Math.hypot(...moves) < LEAST_DRAG) return;
    wasDragged = true;
    chart.setPointerCapture(event.pointerId);
    if (drag.isPan) {
      state.map = makeSight(state.map.zoom, drag.centre.map((value, n) => value - moves[n] / getScales()[n]));
      render();
    } else {
      const [x, y] = drag.from.map((value, n) => value + Math.min(moves[n], 0));
      drawSelection({ x, y, width: Math.abs(moves[0]), height: Math.abs(moves[1]) });
    }
  }

  function drawSelection(box) {
    for (const [name, value] of Object.entries(box)) selection.setAttribute(name, value);
  }

  function endDrag(event) {
    if (drag && wasDragged && !drag.isPan) zoomToBox(drag.from, locate(event));
    drag = null;
    drawSelection({ width: 0, height: 0 });
    remember();
  }

  function zoomToBox(from, to) {
    const size = getSize();
    const parts = size.map((length, n) => Math.abs(to[n] - from[n]) / length);
    if (Math.min(...parts) < 0.02) return;
    const { zoom, centre } = state.map;
    look(zoom / Math.max(...parts), centre.map((value, n) => value + (from[n] + to[n] - size[n]) / 2 / getScales()[n]));
  }

  function listSpots() {
    const size = getSize();
    const scales = getScales();
    const { zoom, centre } = state.map;
    const diameter = Math.min(Math.sqrt(0.06 * size[0] * size[1] * Math.min(zoom, 3)), 56 / Math.sqrt(largestTopic.prevalence));
    return topics.map(({ place, prevalence }) => {
      const [x, y] = place.map((value, n) => Math.round(size[n] / 2 + (value - centre[n]) * scales[n]));
      return { x, y, r: Math.max((diameter * Math.sqrt(prevalence)) / 2, 2.5) };
    });
  }

  function getLook(topic) {
    if (topic === state.topic) return "own";
    return isMatching(topic) ? undefined : "faded";
  }

  function render() {
    const [width, height] = getSize();
    const spots = listSpots();
    const traceLines = (pairs) => pairs.map(([a, b]) => `M${spots[a.id].x} ${spots[a.id].y}L${spots[b.id].x} ${spots[b.id].y}`).join("");
    const isInSight = ({ id }) => spots[id].x > -30 && spots[id].x < width + 30 && spots[id].y > -30 && spots[id].y < height + 30;

    function drawCircle(topic) {
      const { x, y, r } = spots[topic.id];
      const title = el("title", {}, `${topic.id} ${topic.name}: ${percent(topic.prevalence)}`);
      return el("circle", { cx: x, cy: y, r, class: getLook(topic), "data-id": topic.id }, title);
    }

    const bestMatches = state.matches ? listMatching().slice(0, 5) : [];
    const linkedToMatches = state.matches ? links.filter((pair) => pair.some(isMatching)).flat() : [];
    const needed = [state.topic, ...state.topic.related, ...bestMatches];
    const labels = placeLabels(chart, needed, [...sortByPrevalence(listMatching()), ...linkedToMatches], spots);
    const parts = [
      el("path", { d: traceLines(links) }),
      el("path", { class: "own", d: traceLines(state.topic.related.map((other) => [state.topic, other])) }),
      [...topics.filter((topic) => topic !== state.topic), state.topic].filter(isInSight).map(drawCircle),
      el("path", { class: "leaders", d: labels.map(({ leader }) => leader).join("") }),
      labels.map(({ topic, text, x, y }) => el("text", { x, y: y + 4, class: getLook(topic), "data-id": topic.id }, text)),
      selection,
    ];
    chart.replaceChildren(el("svg", {}, ...parts));
    chart.classList.toggle("zoomed", state.map.zoom > 1);
    reset.style.visibility = state.map.zoom > 1 ? "" : "hidden"; // It keeps its room, so that the map keeps its size.
    drawnFor = state.topic;
  }

  function reveal() {
    if (drawnFor !== state.topic) look(state.map.zoom, state.topic.place);
  }

  // The first zoom is towards the selected topic. Later ones keep the place that the reader has panned to.
  function makeZoomButton(sign, title, factor) {
    const onclick = () => look(state.map.zoom * factor, state.map.zoom > 1 ? state.map.centre : state.topic.place);
    return el("button", { class: "button", "aria-label": title, title, onclick }, sign);
  }

  const reset = link("Show all", () => adjust({ map: WHOLE_MAP }));
  const help = note("Near topics are alike, lines join related ones, and area is prevalence. Zoom in, then drag to pan.");
  const controls = el("div", { class: "controls" }, help, reset, makeZoomButton("+", "Zoom in, or drag a box", 2), makeZoomButton("−", "Zoom out", 0.5));
  return { node: el("div", {}, controls, chart), render, reveal, order: () => sortByPrevalence(listMatching()) };
}

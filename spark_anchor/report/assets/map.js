// The map: near topics share words or documents, and lines join related ones.

const [MOST_LABELS, MOST_LINKS, MOST_ZOOM] = [70, 300, 64];

function mapView() {
  const label = "A map of the topics. J and K move through them, and the table lists them all.";
  const chart = el("div", { id: "map", role: "img", tabindex: 0, "aria-label": label, onclick, onpointerdown, onpointermove, onpointerup });
  let [zoom, centre, dragged] = [1, [0.5, 0.5], null];
  const ruler = document.createElement("canvas").getContext("2d");
  const largest = Math.max(...topics.map((topic) => topic.prevalence));
  const byPrevalence = () => matching().sort((a, b) => b.prevalence - a.prevalence);
  const links = [...topics]
    .sort((a, b) => b.prevalence - a.prevalence)
    .flatMap((topic) => topic.related.slice(0, 2).map((other) => [topic, other]))
    .slice(0, MOST_LINKS);

  function look(times, place) {
    zoom = Math.min(Math.max(times, 1), MOST_ZOOM);
    centre = zoom === 1 ? [0.5, 0.5] : place;
    render();
  }

  const size = () => [chart.clientWidth, chart.clientHeight];
  const reach = (length) => zoom * Math.max(length - 72, 1); // the rest is room for the largest circle
  const pointer = (event) => [event.clientX - chart.getBoundingClientRect().left, event.clientY - chart.getBoundingClientRect().top];
  const selection = el("rect");

  function onclick(event) {
    if (event.target.dataset.id) openTopic(topics[event.target.dataset.id]);
  }

  function onpointerdown(event) {
    dragged = event.pointerType === "mouse" && !event.button ? pointer(event) : null;
  }

  function onpointermove(event) {
    const [[x, y], [x0, y0]] = [pointer(event), dragged && event.buttons ? dragged : pointer(event)];
    const box = { x: Math.min(x, x0), y: Math.min(y, y0), width: Math.abs(x - x0), height: Math.abs(y - y0) };
    for (const name in box) selection.setAttribute(name, box[name]);
  }

  function onpointerup(event) {
    const [from, to, lengths] = [dragged ?? pointer(event), pointer(event), size()];
    dragged = null;
    onpointermove(event);
    const parts = lengths.map((length, n) => Math.abs(to[n] - from[n]) / length);
    if (Math.min(...parts) < 0.02) return;
    look(zoom / Math.max(...parts), lengths.map((length, n) => centre[n] + (from[n] + to[n] - length) / 2 / reach(length)));
  }

  // As many as fit without touching, the most wanted first. The needed ones always get a place.
  // Each has its topic's number and a line to its circle, so that none can be taken for another's.
  function labels(needed, wanted, spots, [width, height]) {
    ruler.font = `11.5px ${getComputedStyle(chart).fontFamily}`;
    const box = (x, y, w, h) => [x - w / 2, y - h / 2, x + w / 2, y + h / 2];
    const touch = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
    const inside = (a) => a[0] > 0 && a[1] > 0 && a[2] < width && a[3] < height;
    const shown = [...new Set([...needed, ...wanted])].filter(({ id }) => inside(box(...spots[id].slice(0, 2), 0, 0))).slice(0, MOST_LABELS);
    const circles = shown.map(({ id }) => box(...spots[id].slice(0, 2), 1.7 * spots[id][2], 1.7 * spots[id][2]));
    const taken = [];
    const placed = (topic, name) => {
      const text = `${topic.id} ${shortened(name, width < 500 ? 18 : 28)}`.trim();
      const [[x, y, r], w] = [spots[topic.id], ruler.measureText(text).width + 6];
      const inward = Math.min(Math.max(x, w / 2 + 1), width - w / 2 - 1);
      const around = (gap) => [
        ...[1, -1].map((side) => [inward, y + side * (r + gap + 7), `M${x} ${y + side * r}v${side * gap}`]),
        ...[1, -1].map((side) => [x + side * (r + gap + w / 2), y, `M${x + side * r} ${y}h${side * gap}`]),
      ];
      const isFree = (others) => ([x, y]) => inside(box(x, y, w, 15)) && !others.some((other) => touch(box(x, y, w, 15), other));
      let place = around(5).find(isFree([...taken, ...circles]));
      if (needed.includes(topic)) place ??= [5, 20, 35, 50, 65].flatMap(around).find(isFree(taken)) ?? around(5)[0];
      if (!place) return null;
      taken.push(box(place[0], place[1], w, 15));
      return { topic, text, x: place[0], y: place[1], leader: place[2] };
    };
    const isRoomy = (width * height) / topics.length > 20000;
    const brief = (topic) => (topic.named ? topic.name : topic.name.split(", ").slice(0, isRoomy ? 3 : 2).join(", "));
    return shown.map((topic) => placed(topic, brief(topic)) ?? placed(topic, topic.named ? "" : topic.name.split(", ")[0])).filter(Boolean);
  }

  function render() {
    const [width, height] = size();
    const scale = Math.min(Math.sqrt(0.06 * width * height * Math.min(zoom, 3)), 56 / Math.sqrt(largest));
    const spots = topics.map(({ place, prevalence }) => [
      ...[width, height].map((length, n) => Math.round(length / 2 + (place[n] - centre[n]) * reach(length))),
      Math.max((scale * Math.sqrt(prevalence)) / 2, 2.5),
    ]);
    const partners = state.topic.related;
    const lines = (pairs) => pairs.map(([a, b]) => `M${spots[a.id].slice(0, 2)}L${spots[b.id].slice(0, 2)}`).join("");
    const kind = (topic) => (topic === state.topic ? "own" : state.matches?.has(topic) === false ? "faded" : undefined);
    const circle = (topic) => {
      const [cx, cy, r] = spots[topic.id];
      const title = el("title", {}, `${topic.id} ${topic.name}: ${percent(topic.prevalence)}`);
      return el("circle", { cx, cy, r, class: kind(topic), "data-id": topic.id }, title);
    };
    const linked = state.matches ? links.filter(([a, b]) => state.matches.has(a) || state.matches.has(b)).flatMap(([a, b]) => [a, b]) : [];
    const named = labels([state.topic, ...partners, ...(state.matches ? matching().slice(0, 5) : [])], [...byPrevalence(), ...linked], spots, [width, height]);
    const isInSight = ({ id }) => spots[id][0] > -30 && spots[id][0] < width + 30 && spots[id][1] > -30 && spots[id][1] < height + 30;
    const parts = [
      el("path", { d: lines(links) }),
      el("path", { class: "own", d: lines(partners.map((other) => [state.topic, other])) }),
      [...topics.filter((topic) => topic !== state.topic), state.topic].filter(isInSight).map(circle),
      el("path", { class: "leaders", d: named.map(({ leader }) => leader).join("") }),
      named.map(({ topic, text, x, y }) => el("text", { x, y: y + 4, class: kind(topic), "data-id": topic.id }, text)),
      selection,
    ];
    chart.replaceChildren(el("svg", {}, ...parts));
    reset.hidden = zoom === 1;
    drawnFor = state.topic;
  }

  let drawnFor = null;
  const reveal = () => drawnFor !== state.topic && look(zoom, state.topic.place);
  const reset = link("Show all", () => look(1));
  const zoomer = (sign, title, by) => el("button", { class: "button", "aria-label": title, title, onclick: () => look(zoom * by, state.topic.place) }, sign);
  const help = note("Near topics are alike, lines join related ones, and area is prevalence.");
  const controls = el("div", { class: "controls" }, help, reset, zoomer("+", "Zoom in, or drag a box", 2), zoomer("−", "Zoom out", 0.5));
  return { node: el("div", {}, controls, chart), render, reveal, order: byPrevalence };
}

// Views, selection, history and keys.

const MANY_TOPICS = 100; // above this, the page opens on the tree

const views = [
  data.changes && { name: "changes", title: "Changes", make: changesView, isText: true },
  { name: "topics", title: "Topics", make: tableView },
  data.tree && { name: "tree", title: "Tree", make: treeView },
  topics[0].place && { name: "map", title: "Map", make: mapView },
  data.time && { name: "time", title: "Over time", make: () => matrixView(data.time) },
  axes.includes(data.groups) && { name: "groups", title: "By group", make: () => matrixView(data.groups) },
  data.edits && { name: "edits", title: "Edits", make: editsView },
  { name: "about", title: "About", make: aboutView, isText: true },
].filter(Boolean);

const viewNamed = (name) => views.find((view) => view.name === name);
const firstView = viewNamed("changes") ?? (topics.length > MANY_TOPICS && viewNamed("tree") || viewNamed("topics"));
const isNarrow = () => matchMedia("(max-width: 899px)").matches;
const hasAddress = location.protocol !== "about:"; // a notebook's frame has none

function showView(view) {
  if (!view.node) byId("view").append(Object.assign(view, view.make()).node);
  state.view = view;
  for (const other of views) {
    other.tab.setAttribute("aria-selected", other === view);
    other.tab.tabIndex = other === view ? 0 : -1;
    if (other.node) other.node.hidden = other !== view;
  }
  byId("view").setAttribute("aria-label", view.title);
  showPanes();
  view.render();
  if (state.isChosen) view.reveal();
}

function showPanes() {
  document.body.classList.toggle("reading", state.reading);
  document.body.classList.toggle("text", Boolean(state.view.isText) && !state.reading);
}

// The address names the view and the topic. The history keeps the rest, for Back and for a reload.
function address() {
  const topic = state.isChosen && (state.reading || !isNarrow()) && `topic-${state.topic.id}`;
  return `#${[state.view !== firstView && state.view.name, topic].filter(Boolean).join("/")}`;
}

function snapshot() {
  const { view, topic, reading, isChosen, cell } = state;
  return { view: view.name, topic: topic.id, reading, isChosen, cell: cell && [axes.indexOf(cell.axis), cell.at], typed: byId("search").value };
}

function remember(method) {
  try {
    if (hasAddress) history[method](snapshot(), "", address());
  } catch {} // a browser refuses a burst of these, as from a key that is held down
}

// Each move that Back should undo goes through this.
function go(move) {
  const place = () => JSON.stringify([address(), snapshot().cell]);
  const before = place();
  remember("replaceState");
  state.isMoving = true;
  move();
  state.isMoving = false;
  byId("notice").textContent = "";
  remember(place() === before ? "replaceState" : "pushState");
}

function restore(kept) {
  const [, name, number] = location.hash.match(/^#(?!topic-)([a-z]+)?\/?(?:topic-(.*))?$/) ?? location.hash.match(/^#()topic-(.*)$/) ?? [];
  const linked = /^\d+$/.test(number) ? topics[Number(number)] : undefined;
  const isLost = number !== undefined && !linked;
  byId("notice").textContent = isLost ? `There is no topic ${shortened(number, 20)} here. This report has topics 0 to ${topics.length - 1}.` : "";
  kept ??= { view: name, topic: linked?.id, reading: Boolean(linked), isChosen: Boolean(linked), typed: "" };
  const [axis, at] = kept.cell ?? [];
  const largest = topics.reduce((a, b) => (b.prevalence > a.prevalence ? b : a));
  state.topic = topics[kept.topic] ?? state.topic ?? largest;
  Object.assign(state, { reading: kept.reading, isChosen: kept.isChosen, cell: axes[axis]?.labels[at] ? { axis: axes[axis], at } : null });
  byId("search").value = kept.typed;
  findTopics();
  showView(viewNamed(kept.view) ?? firstView);
  showTopic();
}

function select(topic) {
  const isNew = topic !== state.topic;
  Object.assign(state, { topic, isChosen: true });
  if (isNew) showTopic();
  state.view.reveal();
  if (!state.isMoving) remember("replaceState");
}

// On a narrow screen the topic takes the place of the overview.
function openTopic(topic) {
  go(() => {
    state.reading = true;
    showPanes();
    select(topic);
  });
  if (isNarrow()) byId("topic").focus();
}

function closeTopic() {
  state.reading = false;
  showPanes();
  focusSelected();
}

const focusSelected = () => (state.view.node.querySelector("[aria-current=true], #map") ?? state.view.tab).focus({ preventScroll: true });

function rankIn(axis, at) {
  go(() => {
    clearSearch();
    Object.assign(state, { cell: axis ? { axis, at } : null, reading: false });
    viewNamed("topics").unsort?.();
    showView(viewNamed("topics"));
    state.view.node.querySelector(".scroller").scrollTop = 0;
  });
  byId("cell").focus();
}

function step(by) {
  const order = state.view.order();
  const at = order.indexOf(state.topic);
  if (order.length) select(order.at(at < 0 ? Math.min(by, 0) : (at + by) % order.length));
}

function clearSearch() {
  byId("search").value = "";
  findTopics();
}

function search() {
  findTopics();
  state.view.node.querySelector(".scroller")?.scrollTo(0, 0);
  if (["about", "edits"].includes(state.view.name)) go(() => showView(viewNamed("topics")));
  else state.view.render();
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target.matches("select, .field")) return;
  if (target === byId("search")) {
    if (!["Enter", "ArrowDown"].includes(key) || state.matches?.size === 0) return;
    select(state.matches ? matching()[0] : state.topic);
    closeTopic();
  } else if (key === "Enter" && (target.matches("[aria-current]") || !target.matches("button, summary"))) {
    openTopic(topics[target.closest("[data-topic]")?.dataset.topic] ?? state.topic);
    byId("topic").focus();
  } else if (key === "/") {
    go(closeTopic);
    byId("search").focus();
    byId("search").select();
  } else if (key === "Escape") go(closeTopic);
  else if (key === "j" || key === "k") {
    step(key === "j" ? 1 : -1);
    if (byId("topic").contains(document.activeElement) || (state.reading && isNarrow())) byId("topic").focus();
    else focusSelected(); // so that Enter opens what is selected
  } else return;
  event.preventDefault();
}

function redraw() {
  state.view.render();
  if (data.time) drawTrend(state.topic);
}

function start() {
  const { corpus, time, warnings } = data;
  const facts = [counted(topics.length, "topic"), corpus && counted(corpus.documents, "document"), time?.span];
  const open = (view) => go(() => ((state.reading = false), showView(view)));
  byId("facts").append(dotted(...facts, !corpus && counted(data.vocabulary, "word")));
  if (warnings.length) byId("facts").append(" · ", link(counted(warnings.length, "warning"), () => open(viewNamed("about"))));
  for (const view of views) {
    view.tab = el("button", { role: "tab", "aria-controls": "view", onclick: () => open(view) }, view.title);
    byId("tabs").append(view.tab);
  }
  if (data.edits) showEditCount();
  byId("tabs").addEventListener("keydown", (event) => {
    const tab = moved(views, state.view, event, "Left", "Right")?.tab;
    tab?.click();
    tab?.focus();
  });
  byId("search").addEventListener("input", search);
  document.addEventListener("keydown", onKey);
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  addEventListener("popstate", (event) => restore(event.state));
  restore(history.state);
}

start();

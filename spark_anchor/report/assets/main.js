// Views, selection and keys.

const MANY_TOPICS = 100; // Above this, the page opens on the tree.

// `make` returns a view's `node`, and functions to `render` it, to `reveal` the selected topic, and to give its
// topics in `order`. It may add `findLead`, for the topic to show until the reader chooses one.
const views = [
  data.changes && { name: "changes", title: "Changes", make: makeChangesView, isText: true },
  { name: "topics", title: "Topics", make: makeTableView },
  hasCategories && { name: "categories", title: "Categories", make: makeCategoriesView, isText: true },
  data.tree && { name: "tree", title: "Tree", make: makeTreeView },
  topics[0].place && { name: "map", title: "Map", make: makeMapView },
  data.time && { name: "time", title: "Over time", make: () => makeMatrixView(data.time) },
  axes.includes(data.groups) && { name: "groups", title: "By group", make: () => makeMatrixView(data.groups) },
  data.edits && { name: "edits", title: "Edits", make: makeEditsView },
  { name: "about", title: "About", make: makeAboutView, isText: true },
].filter(Boolean);

const findView = (name) => views.find((view) => view.name === name);
const firstView = findView("changes") ?? findView(topics.length > MANY_TOPICS && data.tree ? "tree" : "topics");
const isNarrow = () => matchMedia("(max-width: 899px)").matches;

function showView(view) {
  if (!view.node) {
    Object.assign(view, view.make());
    byId("view").append(view.node);
  }
  state.view = view;
  for (const other of views) {
    other.tab.setAttribute("aria-selected", other === view);
    other.tab.tabIndex = other === view ? 0 : -1;
    if (other.node) other.node.hidden = other !== view;
  }
  byId("view").setAttribute("aria-label", view.title);
  showPanes();
  if (!state.isChosen) setTopic(view.findLead?.() ?? largestTopic);
  view.render();
}

function showPanes() {
  document.body.classList.toggle("reading", state.reading);
  document.body.classList.toggle("text", Boolean(state.view.isText) && !state.reading);
}

function openView(view) {
  go(() => {
    state.reading = false;
    showView(view);
    if (state.isChosen) view.reveal();
  });
}

function setTopic(topic) {
  if (topic === state.topic) return;
  state.topic = topic;
  showTopic();
}

function select(topic) {
  state.isChosen = true;
  setTopic(topic);
  state.view.reveal();
  remember();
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

function focusSelected() {
  const target = state.view.node.querySelector("[aria-current=true], #map") ?? state.view.tab;
  target.focus({ preventScroll: true });
}

// A null cell stands for all documents.
function rankIn(cell) {
  go(() => {
    findTopics("");
    Object.assign(state, { cell, sorting: null, reading: false });
    showView(findView("topics"));
    findScroller().scrollTop = 0;
  });
  byId("cell").focus();
}

function step(by) {
  const order = state.view.order();
  const at = order.indexOf(state.topic);
  if (order.length) select(order.at(at < 0 ? Math.min(by, 0) : (at + by) % order.length));
}

function search() {
  findTopics(byId("search").value);
  openBranchesOfMatches();
  frameMatches();
  findScroller()?.scrollTo(0, 0);
  if (["about", "edits"].includes(state.view.name)) go(() => showView(findView("topics")));
  else state.view.render();
  remember();
}

function stepByKey(by) {
  step(by);
  if (byId("topic").contains(document.activeElement) || (state.reading && isNarrow())) byId("topic").focus();
  else focusSelected(); // so that Enter opens what is selected
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || target.matches("select, .field")) return;
  if (target === byId("search")) {
    if (!["Enter", "ArrowDown"].includes(key) || state.matches?.size === 0) return;
    select(state.matches ? listMatching()[0] : state.topic);
    closeTopic();
  } else if (key === "Enter" && (target.matches("[aria-current]") || !target.matches("button, summary"))) {
    openTopic(topics[target.closest("[data-topic]")?.dataset.topic] ?? state.topic);
    byId("topic").focus();
  } else if (key === "/") {
    go(closeTopic);
    byId("search").focus();
    byId("search").select();
  } else if (key === "Escape") go(closeTopic);
  else if (key === "j") stepByKey(1);
  else if (key === "k") stepByKey(-1);
  else return;
  event.preventDefault();
}

function redraw() {
  state.view.render();
  if (data.time) drawTrend(state.topic);
}

function showFacts() {
  const { corpus, time, warnings } = data;
  const size = corpus ? counted(corpus.documents, "document") : counted(data.vocabulary, "word");
  byId("facts").append(dotted(counted(topics.length, "topic"), size, time?.span));
  if (warnings.length) byId("facts").append(" · ", link(counted(warnings.length, "warning"), () => openView(findView("about"))));
}

function showTabs() {
  for (const view of views) {
    view.tab = el("button", { role: "tab", "aria-controls": "view", onclick: () => openView(view) }, view.title);
    byId("tabs").append(view.tab);
  }
  byId("tabs").addEventListener("keydown", (event) => {
    const tab = followKey(views, state.view, event, "Left", "Right")?.tab;
    tab?.click();
    tab?.focus();
  });
}

function start() {
  showFacts();
  showTabs();
  if (data.edits) {
    loadEdits();
    showEditCount();
    watchOtherTabs();
  }
  byId("search").addEventListener("input", search);
  document.addEventListener("keydown", onKey);
  addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  addEventListener("popstate", (event) => restore(event.state));
  restore(history.state);
}

start();

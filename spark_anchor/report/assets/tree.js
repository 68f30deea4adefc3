// Broad topics, which open into narrower ones.

const root = { children: [] };
for (const topic of data.tree ? topics : []) {
  let parent = root;
  topic.ancestors = data.tree.map((level) => {
    const group = level.groups[topic.id];
    level.nodes ??= [];
    if (!level.nodes[group]) parent.children.push((level.nodes[group] = { name: level.names[group], children: [], members: [], prevalence: 0 }));
    parent = level.nodes[group];
    parent.members.push(topic);
    parent.prevalence += topic.prevalence;
    return parent;
  });
  parent.children.push(topic);
}
// A branch of one is no branch.
for (const topic of data.tree ? topics : []) topic.ancestors = topic.ancestors.filter((node) => node.children.length > 1);

function showInTree(node) {
  go(() => {
    clearSearch();
    state.reading = false;
    showView(viewNamed("tree"));
  });
  node.button?.focus();
}

function treeView() {
  const list = el("div", { id: "tree", class: "scroller", onkeydown });
  const isFound = (topic) => !state.matches || state.matches.has(topic);
  const unwrapped = (node) => (node.children?.length === 1 ? unwrapped(node.children[0]) : node);
  const childrenOf = (node) =>
    node.children.map(unwrapped).filter((child) => (child.members ?? [child]).some(isFound)).sort((a, b) => b.prevalence - a.prevalence);
  const leaves = (node) => (node.children ? childrenOf(node).flatMap(leaves) : [node]);
  let [opened, searched] = [new Set(), null];

  function item(node) {
    const members = node.members ?? [node];
    const figures = [el("span", { class: "number" }, percent(node.prevalence)), data.time && sparkline(members)];
    if (!node.children) {
      const attributes = { class: "branch", "data-topic": node.id, onclick: () => openTopic(node) };
      return el("li", {}, el("button", attributes, el("span", { class: "clip" }, topicLabel(node)), figures));
    }
    const size = (state.matches ? `${members.filter(isFound).length} of ` : "") + counted(members.length, "topic");
    const attributes = { class: "branch", "aria-expanded": opened.has(node), onclick: () => toggle(node) };
    node.button = el("button", attributes, el("bdi", { class: "clip" }, node.name), el("span", { class: "note" }, size), figures);
    return el("li", {}, node.button, opened.has(node) && branch(node));
  }

  const branch = (node) => el("ul", {}, childrenOf(node).map(item));

  function toggle(node) {
    if (!opened.delete(node)) opened.add(node);
    node.button.parentNode.replaceWith(item(node));
    node.button.focus();
    markSelected(list);
  }

  function onkeydown(event) {
    const next = moved([...list.querySelectorAll("button")], event.target, event, "Up", "Down");
    const wanted = { ArrowRight: "false", ArrowLeft: "true" }[event.key];
    if (next?.dataset.topic) select(topics[next.dataset.topic]);
    next?.focus();
    if (wanted && event.target.getAttribute("aria-expanded") === wanted) event.target.click();
    else if (event.key === "ArrowLeft") event.target.closest("ul").previousSibling?.focus();
  }

  function render() {
    if (searched !== state.matches) opened = new Set(state.matches ? matching().slice(0, 12).flatMap((topic) => topic.ancestors) : []);
    searched = state.matches;
    list.replaceChildren(el("ul", { style: "margin:0;border:0" }, childrenOf(root).map(item)));
    markSelected(list);
  }

  // The tree starts closed, and opens to a topic once the reader has chosen it.
  function reveal() {
    const closed = state.isChosen && isFound(state.topic) ? state.topic.ancestors.filter((node) => !opened.has(node)) : [];
    for (const node of closed) opened.add(node);
    closed[0]?.button.parentNode.replaceWith(item(closed[0]));
    markSelected(list)?.scrollIntoView({ block: "nearest" });
  }

  const rows = () => leaves(root).map((topic) => ({ ...topic, ...topicFields(topic), partOf: topic.ancestors.map((node) => node.name).join(" > ") }));
  const controls = el(
    "div",
    { class: "controls" },
    note("Related topics are gathered into broader ones. Open one to see its parts."),
    link("Close all", () => (opened.clear(), render())),
    csvButton("tree.csv", ["topic", "topicId", "name", "partOf", "prevalence"], rows),
  );
  return { node: el("div", {}, controls, list), render, reveal, order: () => leaves(root) };
}

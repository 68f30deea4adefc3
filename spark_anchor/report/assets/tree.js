// Broad topics, which open into narrower ones.

const MATCHES_OPENED = 12;
const root = { children: [] };
const branchesByKey = new Map(); // A branch's key is its level and its number there.

function growTree() {
  for (const topic of topics) {
    let parent = root;
    topic.ancestors = data.tree.map(({ groups, names }, level) => {
      const key = `${level}.${groups[topic.id]}`;
      if (!branchesByKey.has(key)) {
        branchesByKey.set(key, { key, name: names[groups[topic.id]], children: [], members: [], prevalence: 0 });
        parent.children.push(branchesByKey.get(key));
      }
      parent = branchesByKey.get(key);
      parent.members.push(topic);
      parent.prevalence += topic.prevalence;
      return parent;
    });
    parent.children.push(topic);
  }
  // A branch of one is no branch.
  for (const topic of topics) topic.ancestors = topic.ancestors.filter((branch) => branch.children.length > 1);
}

if (data.tree) growTree();

function openBranchesOfMatches() {
  const first = state.matches ? listMatching().slice(0, MATCHES_OPENED) : [];
  state.branches = new Set(first.flatMap((topic) => topic.ancestors ?? []));
}

// Shows a branch of the selected topic, open and at the top of the tree.
function showInTree(branch) {
  go(() => {
    findTopics("");
    Object.assign(state, { isChosen: true, reading: false });
    showView(findView("tree"));
    state.view.reveal();
    branch.button.scrollIntoView({ block: "start" });
  });
  branch.button.focus({ preventScroll: true });
}

function makeTreeView() {
  const list = el("div", { id: "tree", class: "scroller", onkeydown });
  const unwrap = (node) => (node.children?.length === 1 ? unwrap(node.children[0]) : node);
  const listLeaves = (node) => (node.children ? listChildren(node).flatMap(listLeaves) : [node]);

  function listChildren(branch) {
    const found = branch.children.map(unwrap).filter((child) => (child.members ?? [child]).some(isMatching));
    return found.sort((a, b) => b.prevalence - a.prevalence);
  }

  // A node is a branch or a topic.
  function makeItem(node) {
    const members = node.members ?? [node];
    const figures = [el("span", { class: "number" }, percent(node.prevalence)), data.time && drawSparkline(members)];
    if (!node.children) {
      const attributes = { class: "branch", "data-topic": node.id, onclick: () => openTopic(node) };
      return el("li", {}, el("button", attributes, el("span", { class: "clip" }, topicLabel(node)), junkBadge(node), figures));
    }
    const isOpen = state.branches.has(node);
    const size = (state.matches ? `${members.filter(isMatching).length} of ` : "") + counted(members.length, "topic");
    const attributes = { class: "branch", "aria-expanded": isOpen, onclick: () => toggle(node) };
    node.button = el("button", attributes, el("bdi", { class: "clip" }, node.name), el("span", { class: "note" }, size), figures);
    return el("li", {}, node.button, isOpen && el("ul", {}, listChildren(node).map(makeItem)));
  }

  function redrawBranch(branch) {
    branch.button.parentNode.replaceWith(makeItem(branch));
  }

  function toggle(branch) {
    if (!state.branches.delete(branch)) state.branches.add(branch);
    redrawBranch(branch);
    branch.button.parentNode.scrollIntoView({ block: "nearest" }); // as many of its parts as fit
    branch.button.focus();
    markSelected(list);
    remember();
  }

  function onkeydown(event) {
    const next = followKey([...list.querySelectorAll("button")], event.target, event, "Up", "Down");
    if (next?.dataset.topic) select(topics[next.dataset.topic]);
    next?.focus();
    const expanded = event.target.getAttribute("aria-expanded");
    if ((event.key === "ArrowRight" && expanded === "false") || (event.key === "ArrowLeft" && expanded === "true")) event.target.click();
    else if (event.key === "ArrowLeft") event.target.closest("ul").previousSibling?.focus();
  }

  function render() {
    list.replaceChildren(el("ul", { class: "trunk" }, listChildren(root).map(makeItem)));
    markSelected(list);
  }

  function reveal() {
    const closed = isMatching(state.topic) ? state.topic.ancestors.filter((branch) => !state.branches.has(branch)) : [];
    for (const branch of closed) state.branches.add(branch);
    if (closed.length) redrawBranch(closed[0]);
    markSelected(list)?.scrollIntoView({ block: "nearest" });
  }

  const getFields = (topic) => ({ ...getTopicFields(topic), prevalence: topic.prevalence, partOf: topic.ancestors.map(({ name }) => name).join(" > ") });
  const controls = el(
    "div",
    { class: "controls" },
    note("Related topics are gathered into broader ones. Open one to see its parts."),
    link("Close all", () => adjust({ branches: new Set() })),
    csvButton("tree.csv", [...TOPIC_COLUMNS, "partOf", "prevalence"], () => listLeaves(root).map(getFields)),
  );
  return { node: el("div", {}, controls, list), render, reveal, order: () => listLeaves(root) };
}

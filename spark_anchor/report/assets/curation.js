// The form in which a reader marks edits, and the tab that lists them.

let isFormOpen = false; // It stays open from topic to topic.

const describePending = (topic) => describeEdit(topic) || "Rename, merge or drop";

function showEditCount() {
  findView("edits").tab.textContent = edits.size ? `Edits (${edits.size})` : "Edits";
}

// Shows all that an edit changes, apart from the form, in which the reader may be typing.
function showEdits() {
  showEditCount();
  byId("heading").textContent = state.topic.name;
  byId("pending").textContent = describePending(state.topic);
  state.view.render();
}

// After an undo, or an edit in another tab.
function showEditsAndForm() {
  const { scrollTop } = byId("topic");
  showTopic();
  byId("topic").scrollTop = scrollTop;
  showEdits();
}

function watchOtherTabs() {
  addEventListener("storage", (event) => {
    if (event.key !== null && !event.key.startsWith(STORAGE_PREFIX)) return;
    loadEdits();
    showEditsAndForm();
  });
}

function makeEditForm(topic) {
  const givenName = topic.named ? topic.modelName : "";
  const refusal = el("p", { id: "refusal", role: "alert" });
  const related = new Set(topic.related);

  function listTargets(label, others) {
    const options = others
      .filter((other) => other !== topic)
      .map((other) => el("option", { value: other.id }, `${other.id} ${shortened(other.name, 50)}`));
    return options.length && el("optgroup", { label }, options);
  }

  function propose(field, value) {
    const reason = proposeEdit(topic, field, value);
    refusal.textContent = reason ? `Not changed. ${reason}` : "";
    showEdits();
  }

  function rename() {
    const typed = name.value.trim().replace(/\s+/g, " ");
    propose("name", typed === givenName ? undefined : typed);
  }

  function decide() {
    if (fate.value === "keep") propose("fate", undefined);
    else propose("fate", fate.value === "drop" ? "drop" : Number(fate.value));
    fill();
  }

  function fill() {
    name.value = edits.get(topic)?.name ?? givenName;
    fate.value = edits.get(topic)?.fate ?? "keep";
  }

  const looks = { class: "field", maxlength: 200, dir: "auto", autocomplete: "off", placeholder: topic.modelName };
  const name = el("input", { id: "name", ...looks, oninput: rename, onchange: fill });
  const fate = el(
    "select",
    { id: "fate", onchange: decide },
    el("option", { value: "keep" }, "Keep"),
    el("option", { value: "drop" }, "Drop"),
    listTargets("Merge into a related topic", [...related]),
    listTargets("Merge into", topics.filter((other) => !related.has(other))),
  );
  fill();
  return [el("label", {}, "Name", name), el("label", {}, "Action", fate), refusal, note("The Edits tab has the file that applies these to the model.")];
}

function makeEditSection(topic) {
  function ontoggle() {
    isFormOpen = details.open;
    if (isFormOpen && details.children.length === 1) details.append(...makeEditForm(topic));
  }

  const details = el("details", { id: "correct", ontoggle }, el("summary", { id: "pending", class: "link" }, describePending(topic)));
  details.open = isFormOpen;
  ontoggle();
  return details;
}

function makeEditsView() {
  const list = el("div", { id: "edits", class: "scroller prose", tabindex: 0, onkeydown: moveInList });
  const listEdited = () => [...edits.keys()].sort((a, b) => a.id - b.id);

  function undo(topic) {
    proposeEdit(topic, "name", undefined);
    proposeEdit(topic, "fate", undefined);
    showEditsAndForm();
    list.focus();
  }

  function makeEntry(topic) {
    const line = el("div", { class: "line" }, topicButton(topic), link("Undo", () => undo(topic)));
    return el("li", { class: "entry", "data-topic": topic.id }, line, note(describeEdit(topic)));
  }

  function listSteps() {
    const conflicts = listConflicts(edits); // Two tabs can each mark half of one at the same moment.
    const save = el("button", { class: "button", onclick: () => download("edits.json", "application/json", writeEditsFile()) }, "Download edits.json");
    return [
      el("ul", {}, listEdited().map(makeEntry)),
      el("h2", {}, "Apply them"),
      el("p", {}, conflicts.length ? conflicts.join(" ") : save),
      el("p", {}, "Whoever has the model then runs this, and makes the report again:"),
      el("pre", {}, "spark-anchor edit MODEL --edits edits.json"),
    ];
  }

  function render() {
    const help =
      "Open a topic and choose “Rename, merge or drop”. What you mark is listed here and kept in this browser. " +
      "New names show at once, here and in downloads. Merges and drops change no figure until they are applied to the model.";
    list.replaceChildren(el("h2", {}, "Your edits"), el("p", {}, help), ...(edits.size ? listSteps() : []));
    markSelected(list);
  }

  return { node: el("div", {}, list), render, reveal: () => markSelected(list), order: () => (edits.size ? listEdited() : listMatching()) };
}

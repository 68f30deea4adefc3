// Names, merges and drops that a reader marks, and the file that `spark-anchor edit` applies.

const edits = new Map(); // by topic: any of `name`, `into` (a topic's number) and `drop`

// A notebook's frame and a private window have no storage. There, edits last as long as the page.
function withStorage(action) {
  try {
    action(localStorage, `spark-anchor ${data.edits.key}`);
  } catch {}
}

withStorage((storage, key) => JSON.parse(storage.getItem(key)).forEach(([id, edit]) => topics[id] && edits.set(topics[id], edit)));

function setEdit(topic, changes) {
  const edit = JSON.parse(JSON.stringify({ ...(changes && edits.get(topic)), ...changes })); // less the undefined
  if (Object.keys(edit).length) edits.set(topic, edit);
  else edits.delete(topic);
  withStorage((storage, key) => storage.setItem(key, JSON.stringify([...edits].map(([{ id }, edit]) => [id, edit]))));
  showEditCount();
  byId("pending").textContent = pendingText();
  state.view.render();
}

const showEditCount = () => (viewNamed("edits").tab.textContent = edits.size ? `Edits (${edits.size})` : "Edits");
const nameAfterEdits = (topic) => edits.get(topic)?.name || topic.name;
const pendingText = () => editText(state.topic) || "Rename, merge or drop";

function editText(topic) {
  const { name, into, drop } = edits.get(topic) ?? {};
  const parts = [name && `name it “${name}”`, name === "" && "take its name away", into !== undefined && `merge into ${into} ${nameAfterEdits(topics[into])}`, drop && "drop"];
  return parts.some(Boolean) ? `To do: ${parts.filter(Boolean).join(", ")}.` : "";
}

let isCorrecting = false; // the form stays open from topic to topic

function editSection(topic) {
  const endsHere = (other) => other === topic || (edits.get(other)?.into !== undefined && endsHere(topics[edits.get(other).into]));
  const option = (other) => el("option", { value: other.id }, `${other.id} ${shortened(nameAfterEdits(other), 50)}`);
  const group = (label, others) => others.length && el("optgroup", { label }, others.filter((other) => !endsHere(other)).map(option));

  function form() {
    const [edit, given] = [edits.get(topic) ?? {}, topic.named ? topic.name : ""];
    const rename = () => setEdit(topic, { name: name.value.trim() === given ? undefined : name.value.trim() });
    const name = el("input", { id: "name", class: "field", maxlength: 200, dir: "auto", autocomplete: "off", placeholder: topic.name, value: edit.name ?? given, oninput: rename });
    const decide = () => setEdit(topic, { drop: fate.value === "drop" || undefined, into: /^\d/.test(fate.value) ? Number(fate.value) : undefined });
    const related = new Set(topic.related);
    const fate = el(
      "select",
      { id: "fate", onchange: decide },
      el("option", { value: "keep" }, "Keep"),
      el("option", { value: "drop" }, "Drop"),
      group("Merge into a related topic", [...related]),
      group("Merge into", topics.filter((other) => !related.has(other))),
    );
    fate.value = edit.drop ? "drop" : edit.into ?? "keep";
    return [el("label", {}, "Name", name), el("label", {}, "Action", fate), note("The Edits tab has the file that applies these to the model.")];
  }

  function ontoggle() {
    isCorrecting = details.open;
    if (isCorrecting && details.children.length === 1) details.append(...form());
  }

  const details = el("details", { id: "correct", ontoggle }, el("summary", { id: "pending", class: "link" }, pendingText()));
  details.open = isCorrecting;
  ontoggle();
  return details;
}

function editsFile() {
  const involved = new Set([...edits].flatMap(([topic, { into }]) => [topic, topics[into] ?? topic]));
  const entry = (topic) => {
    const { name, into, drop } = edits.get(topic) ?? {};
    return JSON.stringify({ topicId: topic.topicId, name, mergeInto: topics[into]?.topicId, drop, words: topic.top.slice(0, 8) });
  };
  return `{"format": "${data.edits.format}", "topics": [\n${[...involved].map(entry).join(",\n")}\n]}\n`;
}

function editsView() {
  const list = el("div", { id: "edits", class: "scroller prose", tabindex: 0, onkeydown: moveInList });
  const order = () => [...edits.keys()].sort((a, b) => a.id - b.id);
  const undo = (topic) => link("Undo", () => (setEdit(topic, null), showTopic(), list.focus()));
  const entry = (topic) => el("li", { class: "entry", "data-topic": topic.id }, el("div", { class: "line" }, topicButton(topic), undo(topic)), note(editText(topic)));

  function render() {
    const save = el("button", { class: "button", onclick: () => download("edits.json", "application/json", editsFile()) }, "Download edits.json");
    const steps = [
      el("ul", {}, order().map(entry)),
      el("h2", {}, "Apply them"),
      edits.size === topics.length && order().every((topic) => edits.get(topic).drop) ? el("p", {}, "Keep at least one topic.") : el("p", {}, save),
      el("p", {}, "Whoever has the model then runs this, and makes the report again:"),
      el("pre", {}, "spark-anchor edit MODEL --edits edits.json"),
    ];
    const help = "Open a topic and choose “Rename, merge or drop”. What you mark is listed here and kept in this browser. It changes neither the model nor this page's figures.";
    list.replaceChildren(el("h2", {}, "Your edits"), el("p", {}, help), ...(edits.size ? steps : []));
    markSelected(list);
  }

  return { node: el("div", {}, list), render, reveal: () => markSelected(list), order: () => (edits.size ? order() : matching()) };
}

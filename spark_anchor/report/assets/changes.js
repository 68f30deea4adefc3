// What has changed since an earlier model.
// A change compares the two models' own shares, which are of all the text that each remembers. The page's
// prevalence is of the report's documents. So that a topic has one share, a change is shown as a multiple.

const LEAST_MOVE = 1.1;
const MOST_MOVERS = 20;
const KINDS_OF_CHANGE = [
  { kind: "new", title: "New", meaning: "Subjects that the earlier model had no topic for." },
  { kind: "rising", title: "Rising", meaning: "Their share has grown by a tenth or more." },
  { kind: "drifted", title: "Drifted", meaning: "Their words have changed so much that the old name may no longer fit." },
  { kind: "falling", title: "Falling", meaning: "Their share has shrunk by about a tenth or more." },
  { kind: "gone", title: "Gone", meaning: "Topics of the earlier model that have faded, or were merged or dropped." },
];

function classifyChange({ status, growth }) {
  if (status !== "same") return status;
  if (growth >= LEAST_MOVE) return "rising";
  return growth <= 1 / LEAST_MOVE ? "falling" : "steady";
}

for (const change of data.changes ?? []) {
  change.growth = change.prevalenceThen && change.topic !== null ? change.prevalenceNow / change.prevalenceThen : null;
  change.kind = classifyChange(change);
  if (change.topic !== null) topics[change.topic].change = change;
}

const describeGrowth = ({ growth }) => growth !== null && `${growth.toFixed(2)} times its share in the earlier model`;

function describeChange(change) {
  if (change.kind === "new") return "New since the earlier model.";
  return `${[change.kind[0].toUpperCase() + change.kind.slice(1), describeGrowth(change)].filter(Boolean).join(": ")}.`;
}

// New topics go by their prevalence, with junk last. Others go by how far their share has moved.
function weighChange(change) {
  if (change.kind !== "new") return Math.abs(change.prevalenceNow - change.prevalenceThen);
  const { junk, prevalence } = topics[change.topic];
  return junk ? prevalence - 1 : prevalence;
}

function makeChangesView() {
  const list = el("div", { id: "changes", class: "scroller prose", tabindex: 0, onkeydown: moveInList });
  const unfolded = new Set();
  const listFound = () => data.changes.filter((change) => isMatching(topics[change.topic]));
  const listKind = (kind) => listFound().filter((change) => change.kind === kind).sort((a, b) => weighChange(b) - weighChange(a));
  const listShown = (kind) => listKind(kind).slice(0, unfolded.has(kind) ? undefined : MOST_MOVERS);
  const order = () => KINDS_OF_CHANGE.flatMap(({ kind }) => listShown(kind)).map((change) => topics[change.topic]).filter(Boolean);

  function makeEntry(change) {
    const topic = topics[change.topic];
    const rising = change.risingWords.length && `Rising words: ${change.risingWords.join(", ")}`;
    const words = change.kind === "new" ? topic.top.slice(0, 10).join(", ") : rising;
    const label = topic ? topicButton(topic) : el("bdi", { class: "clip" }, change.name);
    const share = topic ? percent(topic.prevalence) : `was ${percent(change.prevalenceThen)}`;
    return el(
      "li",
      { class: "entry", "data-topic": topic?.id },
      el("div", { class: "line" }, label, el("span", { class: "number" }, share)),
      note(topic && junkBadge(topic), dotted(describeGrowth(change), change.kind === "drifted" && `Similarity ${signed(change.similarity)}`, words)),
    );
  }

  function unfold(kind) {
    unfolded.add(kind);
    render();
  }

  function makeKind({ kind, title, meaning }) {
    const size = listKind(kind).length;
    const heading = el("h2", {}, `${title} (${count(size)})`);
    if (!size) return [heading];
    const more = listShown(kind).length < size ? [link(`Show all ${count(size)}`, () => unfold(kind))] : [];
    return [heading, note(meaning), el("ul", { id: kind }, listShown(kind).map(makeEntry)), ...more];
  }

  function render() {
    list.replaceChildren(...KINDS_OF_CHANGE.flatMap(makeKind));
    markSelected(list);
  }

  function getFields(change) {
    const topic = topics[change.topic];
    return { ...change, ...(topic && getTopicFields(topic)), status: change.kind, prevalence: topic?.prevalence, risingWords: change.risingWords.join(", ") };
  }

  const columns = [...TOPIC_COLUMNS, "status", "prevalence", "growth", "similarity", "prevalenceThen", "prevalenceNow", "risingWords"];
  const steady = counted(data.changes.filter(({ kind }) => kind === "steady").length, "topic");
  const basis = data.corpus ? "Percentages are of this report's documents. Rises and falls" : "Shares";
  const help = note(`${basis} are of all the text that each model remembers. Steady: ${steady}.`);
  return {
    node: el("div", {}, el("div", { class: "controls" }, help, csvButton("changes.csv", columns, () => listFound().map(getFields))), list),
    render,
    reveal: () => markSelected(list)?.scrollIntoView({ block: "nearest" }),
    order,
    findLead: () => order()[0],
  };
}

// What has changed since an earlier model.

const [LEAST_MOVE, MOST_MOVERS] = [1.1, 20];
const gainOf = (change) => change.prevalenceNow - change.prevalenceThen;
const shareMove = (change) => `${percent(change.prevalenceThen)} → ${percent(change.prevalenceNow)}`;

for (const change of data.changes ?? []) {
  const ratio = change.prevalenceNow / change.prevalenceThen;
  change.kind = change.status !== "same" ? change.status : ratio >= LEAST_MOVE ? "rising" : ratio <= 1 / LEAST_MOVE ? "falling" : "same";
  if (change.topic !== null) topics[change.topic].change = change;
}

function changeText(change) {
  if (change.kind === "new") return "New since the earlier model.";
  return `Since the earlier model: ${change.kind === "same" ? "steady" : change.kind}, ${shareMove(change)} of the model's text.`;
}

function changesView() {
  const kinds = [
    ["new", "New", "Subjects that the earlier model had no topic for."],
    ["rising", "Rising", "Their share has grown by a tenth or more."],
    ["drifted", "Drifted", "Their words have changed so much that the old name may no longer fit."],
    ["falling", "Falling", "Their share has shrunk by about a tenth or more."],
    ["gone", "Gone", "Topics of the earlier model that have faded, or were merged or dropped."],
  ];
  const list = el("div", { id: "changes", class: "scroller prose", tabindex: 0, onkeydown: moveInList });
  const isFound = (change) => !state.matches || state.matches.has(topics[change.topic]);
  const ofKind = (kind) => data.changes.filter((c) => c.kind === kind && isFound(c)).sort((a, b) => Math.abs(gainOf(b)) - Math.abs(gainOf(a)));
  const unfolded = new Set();
  const shown = (kind) => ofKind(kind).slice(0, unfolded.has(kind) ? undefined : MOST_MOVERS);

  function entry(change) {
    const topic = topics[change.topic];
    const rising = change.risingWords.length && `Rising words: ${change.risingWords.join(", ")}`;
    const words = change.kind === "new" ? topic.top.slice(0, 10).join(", ") : rising;
    return el(
      "li",
      { class: "entry", "data-topic": topic?.id },
      el("div", { class: "line" }, topic ? topicButton(topic) : el("bdi", { class: "clip" }, change.name), el("span", { class: "number" }, shareMove(change))),
      note(dotted(change.kind === "drifted" && `Similarity ${signed(change.similarity)}`, words)),
    );
  }

  function render() {
    const parts = kinds.flatMap(([kind, title, meaning]) => {
      const all = ofKind(kind).length;
      const more = shown(kind).length < all && link(`Show all ${count(all)}`, () => (unfolded.add(kind), render()));
      return [el("h2", {}, `${title} (${count(all)})`), all && note(meaning), all && el("ul", { id: kind }, shown(kind).map(entry)), more];
    });
    list.replaceChildren(...parts.filter(Boolean));
    markSelected(list);
  }

  const steady = counted(data.changes.filter((change) => change.kind === "same").length, "topic");
  const rows = () => data.changes.filter(isFound).map((change) => ({ ...change, status: change.kind, risingWords: change.risingWords.join(", ") }));
  const columns = ["topic", "topicId", "name", "status", "similarity", "prevalenceThen", "prevalenceNow", "risingWords"];
  const help = note(`Shares are of the text that each model remembers. Steady: ${steady}.`);
  return {
    node: el("div", {}, el("div", { class: "controls" }, help, csvButton("changes.csv", columns, rows)), list),
    render,
    reveal: () => markSelected(list)?.scrollIntoView({ block: "nearest" }),
    order: () => kinds.flatMap(([kind]) => shown(kind)).map((change) => topics[change.topic]).filter(Boolean),
  };
}

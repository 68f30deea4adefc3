// The table of all topics: over all documents, or within one period or group.

const TABLE_ROW_HEIGHT = 52;

// The cell whose figures the table shows. A search that names one overrides the reader's earlier choice,
// and one that names several shows all documents.
function getRankedCell() {
  const { searchedCells, cell } = state;
  if (!searchedCells.length) return cell;
  return searchedCells.length === 1 ? searchedCells[0] : null;
}

// A column has a `name`, a `title`, a `key` to sort a topic by, and a function that makes a topic's `cell`.
const makeScoreColumn = (name, title) => ({ name, title, descending: true, key: (topic) => topic[name], cell: (topic) => signed(topic[name]) });

function listOverallColumns() {
  function makeGauge({ prevalence }) {
    const bar = el("span", { class: "bar", style: `width:${(100 * prevalence) / largestTopic.prevalence}%` });
    return el("div", { class: "gauge" }, el("span", { class: "number" }, percent(prevalence)), el("span", {}, bar));
  }

  return [
    topics.some(({ anchor }) => anchor) && {
      name: "anchor",
      title: "Anchor",
      key: ({ anchor }) => anchor ?? "",
      cell: ({ anchor }) => el("div", { class: "clip", title: anchor ?? "" }, anchor),
    },
    { ...makeScoreColumn("prevalence", "Prevalence"), isUsual: true, cell: makeGauge },
    data.corpus && makeScoreColumn("coherence", "Coherence"),
    hasStability && makeScoreColumn("stability", "Stability"),
  ];
}

function listCellColumns({ axis, at }) {
  const rival = findRival(axis, at);
  const estimate = (topic) => getEstimate(axis, topic, at);
  const makeFigure = (text, isBold) => el(isBold ? "b" : "span", {}, text);

  function makeExcess(topic) {
    const { share, low, excess, isAbove, isBelow } = estimate(topic);
    const isBold = rival === null && low !== null && !axis.thin[at] && (isAbove || isBelow); // A row has one verdict.
    return makeFigure(share === null ? "–" : points(excess), isBold);
  }

  function makeDifference(topic) {
    const found = getDifference(axis, topic, at);
    return [makeFigure(found.value === null ? "–" : points(found.value), found.isClear), el("div", { class: "note" }, describeDifferenceInterval(found))];
  }

  return [
    {
      name: "estimate",
      title: "Prevalence",
      descending: true,
      isUsual: true,
      key: (topic) => estimate(topic).share,
      cell: (topic) => [percent(estimate(topic).share), el("div", { class: "note" }, describeInterval(estimate(topic)))],
    },
    !isPair(axis) && { name: "excess", title: "vs. all", descending: true, key: (topic) => estimate(topic).excess, cell: makeExcess },
    rival === null
      ? makeScoreColumn("coherence", "Coherence")
      : { name: "difference", title: "Difference", descending: true, key: (topic) => getDifference(axis, topic, at).value, cell: makeDifference },
  ];
}

function listColumns(cell) {
  return [
    { name: "id", title: "#", key: (topic) => topic.id, cell: (topic) => `${topic.id}` },
    { name: "name", title: "Topic", key: (topic) => topic.name, cell: makeNameCell },
    ...(cell ? listCellColumns(cell) : listOverallColumns()),
    data.time && {
      name: "trend",
      title: "Over time",
      key: (topic) => data.time.peaks[topic.id],
      cell: (topic) => drawSparkline([topic], describePeak(data.time, topic)),
    },
  ].filter(Boolean);
}

function makeNameCell(topic) {
  const hits = state.matches?.get(topic)?.words ?? [];
  const mark = (word) => (hits.includes(word) ? el("mark", {}, word) : word);
  const inName = hits.includes(topic.name) ? [topic.name] : topic.name.split(/(, )/);
  const words = [...new Set([...hits, ...listTopWords(getWords(topic))])].filter((word) => !inName.includes(word) && !word.startsWith("junk: "));
  const pending = describeEdit(topic);
  return [
    el("button", { class: "clip" }, inName.map(mark)),
    el("div", { class: "note" }, junkBadge(topic), pending && el("span", { class: "edited" }, `${pending} `), words.flatMap((word) => [mark(word), " "])),
  ];
}

function explainRanking({ axis, at }) {
  const size = `${counted(axis.documents[at], "document")}${axis.thin[at] && at < axis.regular ? ", thin or partial" : ""}.`;
  const rival = findRival(axis, at);
  if (rival !== null) return `${size} Differences are from ${axis.labels[rival]}, in points, and bold if clear. ${describeClearDifferences(axis, at)}`;
  return axis.lows && !axis.thin[at] ? `${size} Bold: clearly above or below the average.` : size;
}

function makeCellChooser() {
  function onchange() {
    const [axis, at] = chooser.value.split(" ");
    rankIn(chooser.value ? { axis: axes[axis], at: Number(at) } : null);
  }

  const listOptions = (axis, n) => axis.labels.map((label, at) => axis.documents[at] && el("option", { value: `${n} ${at}` }, shortened(label, 60)));
  const groups = axes.map((axis, n) => el("optgroup", { label: axis.column }, listOptions(axis, n))).reverse();
  const chooser = el("select", { id: "cell", onchange }, el("option", { value: "" }, "all documents"), groups);
  return chooser;
}

function makeTableDownload(cell, order) {
  if (cell) return csvButton("ranking.csv", listEstimateColumns(cell.axis), () => order().map((topic) => getEstimateFields(cell.axis, topic, cell.at)));
  const columns = [...TOPIC_COLUMNS, "anchor", "prevalence", "coherence", "stability", "terms", "category", "junk", "junkReason"];
  const getFields = (topic) => ({
    ...topic,
    ...getTopicFields(topic),
    terms: listTopWords(getWords(topic)).join(", "),
    junk: topic.junk?.kind,
    junkReason: topic.junk?.reason,
  });
  return csvButton("topics.csv", columns, () => order().map(getFields));
}

function makeTableView() {
  let columns = [];
  const heads = el("tr");
  const body = el("tbody");
  const heading = el("thead", {}, heads);
  const table = el("table", { id: "table" }, heading, body);
  const scroller = el("div", { class: "scroller" }, table);
  const chooser = makeCellChooser();
  const help = el("p", { id: "ranking", class: "note" });
  const downloads = el("span");
  const rows = makeRowWindow(scroller, heading, body, TABLE_ROW_HEIGHT, (topic) => {
    const cells = columns.map((column) => el("td", { class: column.name }, column.cell(topic)));
    return el("tr", { "data-topic": topic.id, onclick: () => openTopic(topic) }, cells);
  });

  // Null stands for the order of the search.
  function findSortingColumn() {
    const column = columns.find(({ name }) => name === state.sorting?.name);
    if (column) return { ...column, ...state.sorting };
    return state.matches ? null : columns.find(({ isUsual }) => isUsual);
  }

  function sortBy({ name, descending }) {
    const current = findSortingColumn();
    scroller.scrollTop = 0;
    adjust({ sorting: { name, descending: current?.name === name ? !current.descending : descending } });
    heads.querySelector(`.${name} button`).focus();
  }

  function order() {
    const column = findSortingColumn();
    if (!column) return listMatching();
    const keys = topics.map(column.key);
    const compare = typeof keys[0] === "string" ? new Intl.Collator().compare : (a, b) => a - b;
    return listMatching().sort((a, b) => (column.descending ? -1 : 1) * compare(keys[a.id], keys[b.id]));
  }

  function makeHead(column) {
    const sorted = findSortingColumn();
    const direction = sorted?.descending ? "descending" : "ascending";
    const attributes = { class: column.name, scope: "col", "aria-sort": sorted?.name === column.name ? direction : undefined };
    return el("th", attributes, el("button", { onclick: () => sortBy(column) }, column.title));
  }

  function render() {
    const cell = getRankedCell();
    columns = listColumns(cell);
    heads.replaceChildren(...columns.map(makeHead));
    table.classList.toggle("crowded", Boolean(cell) || hasStability);
    table.classList.toggle("compared", columns.some(({ name }) => name === "difference"));
    chooser.value = cell ? `${axes.indexOf(cell.axis)} ${cell.at}` : "";
    help.textContent = cell ? explainRanking(cell) : "";
    downloads.replaceChildren(makeTableDownload(cell, order));
    rows.show(order());
  }

  const controls = el("div", { class: "controls" }, axes.length && el("label", {}, "Rank in", chooser), downloads, help);
  return { node: el("div", {}, controls, scroller), render, reveal: rows.reveal, order };
}

// The table of all topics: over all documents, or within one period or group.

function tableColumns() {
  const largest = Math.max(...topics.map((topic) => topic.prevalence));
  const bar = (share) => el("span", {}, el("span", { class: "bar", style: `width:${100 * share}%` }));
  const score = (name, title) => ({ name, title, key: (t) => t[name], descending: true, cell: (t) => signed(t[name]) });
  const within = (topic) => estimate(state.cell.axis, topic, state.cell.at);
  const overall = [
    topics.some((t) => t.anchor) && {
      name: "anchor",
      title: "Anchor",
      key: (t) => t.anchor ?? "",
      cell: (t) => el("div", { class: "clip", title: t.anchor ?? "" }, t.anchor),
    },
    {
      ...score("prevalence", "Prevalence"),
      isUsual: true,
      cell: (t) => el("div", { class: "gauge" }, el("span", { class: "number" }, percent(t.prevalence)), bar(t.prevalence / largest)),
    },
    data.corpus && score("coherence", "Coherence"),
    hasStability && score("stability", "Stability"),
  ];
  const ofCell = [
    {
      ...score("estimate", "Prevalence"),
      isUsual: true,
      key: (t) => within(t).share,
      cell: (t) => [percent(within(t).share), el("div", { class: "note" }, interval(within(t)))],
    },
    {
      ...score("excess", "vs. all"),
      key: (t) => within(t).excess,
      cell: (t) => el(within(t).isAbove || within(t).isBelow ? "b" : "span", {}, points(within(t).excess)),
    },
    score("coherence", "Coherence"),
  ];
  return [
    { name: "id", title: "#", key: (t) => t.id, cell: (t) => `${t.id}` },
    { name: "name", title: "Topic", key: (t) => t.name, cell: nameCell },
    ...(state.cell ? ofCell : overall),
    data.time && { name: "trend", title: "Over time", key: (t) => data.time.peaks[t.id], cell: (t) => sparkline([t], peakText(data.time, t)) },
  ].filter(Boolean);
}

function nameCell(topic) {
  const hits = state.matches?.get(topic)?.words ?? [];
  const marked = (word) => (hits.includes(word) ? el("mark", {}, word) : word);
  const inName = topic.named ? [topic.name] : topic.name.split(/(, )/);
  const others = [...new Set([...hits, ...topic.top])].filter((word) => !inName.includes(word));
  const pending = editText(topic);
  return [
    el("button", { class: "clip" }, inName.map(marked)),
    el("div", { class: "note" }, pending && el("span", { class: "edited" }, `${pending} `), others.flatMap((word) => [marked(word), " "])),
  ];
}

function tableView() {
  let [columns, sorting] = [[], null]; // by prevalence, or in the order of the search
  const [heads, body, help] = [el("tr"), el("tbody"), note()];
  const heading = el("thead", {}, heads);
  const table = el("table", { id: "table" }, heading, body);
  const scroller = el("div", { class: "scroller" }, table);
  const rows = rowWindow(scroller, heading, body, 52, (topic) => {
    const cells = columns.map((column) => el("td", { class: column.name }, column.cell(topic)));
    return el("tr", { "data-topic": topic.id, onclick: () => openTopic(topic) }, cells);
  });

  function current() {
    const column = columns.find(({ name }) => name === sorting?.name);
    if (column) return { ...column, ...sorting };
    return state.matches ? null : columns.find(({ isUsual }) => isUsual);
  }

  function sortBy({ name, descending }) {
    sorting = { name, descending: current()?.name === name ? !current().descending : descending };
    scroller.scrollTop = 0;
    render();
    heads.querySelector(`.${name} button`).focus();
  }

  function order() {
    if (!current()) return matching();
    const { key, descending } = current();
    const compare = typeof key(topics[0]) === "string" ? new Intl.Collator().compare : (a, b) => a - b;
    const keys = topics.map(key);
    return matching().sort((a, b) => (descending ? -1 : 1) * compare(keys[a.id], keys[b.id]));
  }

  const options = (axis, n) => axis.labels.map((label, at) => axis.documents[at] && el("option", { value: `${n} ${at}` }, shortened(label, 60)));
  const chooser = el(
    "select",
    { id: "cell", onchange: () => rankIn(axes[chooser.value.split(" ")[0]], Number(chooser.value.split(" ")[1])) },
    el("option", { value: "" }, "all documents"),
    axes.map((axis, n) => el("optgroup", { label: axis.column }, options(axis, n))).reverse(),
  );

  function render() {
    const { cell } = state;
    columns = tableColumns();
    const sorted = current();
    const head = (column) => {
      const direction = sorted?.name !== column.name ? undefined : sorted.descending ? "descending" : "ascending";
      return el("th", { class: column.name, scope: "col", "aria-sort": direction }, el("button", { onclick: () => sortBy(column) }, column.title));
    };
    heads.replaceChildren(...columns.map(head));
    table.classList.toggle("crowded", Boolean(cell) || hasStability);
    chooser.value = cell ? `${axes.indexOf(cell.axis)} ${cell.at}` : "";
    help.textContent = cell ? `${counted(cell.axis.documents[cell.at], "document")}. Bold: the 95% interval excludes the average.` : "";
    csv.replaceChildren(cell ? ofCell : overall);
    rows.show(order());
  }

  const fields = (topic) => ({ ...topic, ...topicFields(topic), terms: topic.top.join(", ") });
  const overall = csvButton("topics.csv", ["topic", "topicId", "name", "anchor", "prevalence", "coherence", "stability", "terms"], () => order().map(fields));
  const ofCell = csvButton("ranking.csv", ESTIMATE_COLUMNS, () => order().map((topic) => estimateFields(state.cell.axis, topic, state.cell.at)));
  const csv = el("span");
  const controls = el("div", { class: "controls" }, axes.length && el("label", {}, "Rank in", chooser), help, csv);
  return { node: el("div", {}, controls, scroller), render, reveal: rows.reveal, order, unsort: () => (sorting = null) };
}

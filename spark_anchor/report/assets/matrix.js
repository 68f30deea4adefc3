// Every topic against the periods or the groups, as a heat map.

// The least multiple of a topic's average for each colour. Chance alone gets none of them.
const HEATS = [[1, "fill"], [1.5, "bar"], [2.5, "accent"], [4, "deep"]];

function matrixView(axis) {
  const isTime = axis === data.time;
  const size = isTime ? axis.regular : axis.labels.length;
  const hasIntervals = axis.lows[0].some((low) => low !== null);
  const [columns, body] = [el("div"), el("div")];
  const heading = el("div", { class: "heading" }, el("div", { class: "corner note" }, "In order of peak"), columns);
  const grid = el("div", { class: "matrix", style: `--least:${isTime ? size : 11 * size}px` }, heading, body);
  const scroller = el("div", { class: "scroller" }, grid);
  const lift = (topic) => peakOf(axis, topic).share / axis.average[topic.id] || 0;
  const order = () => matching().sort((a, b) => axis.peaks[a.id] - axis.peaks[b.id] || lift(b) - lift(a));
  let palette;

  function heat(topic, at) {
    const { share, isAbove } = estimate(axis, topic, at);
    if (share === null) return "paper";
    const counts = isAbove || (!hasIntervals && !axis.thin[at]);
    return (counts && HEATS.findLast(([least]) => share > least * axis.average[topic.id])?.[1]) || "ground";
  }

  function row(topic) {
    const onpointermove = ({ offsetX }) => {
      const at = Math.min(Math.max(Math.floor((size * offsetX) / strip.clientWidth), 0), size - 1);
      strip.title = `${topic.name}\n${cellName(axis, at)}: ${estimateText(axis, topic, at)}`;
    };
    const strip = el("canvas", { width: size, height: 1, role: "img", "aria-label": peakText(axis, topic), onpointermove });
    const pen = strip.getContext("2d", { willReadFrequently: true }); // so that it takes no GPU surface
    for (let at = 0; at < size; at += 1) {
      pen.fillStyle = palette[heat(topic, at)];
      pen.fillRect(at, 0, 1, 1);
    }
    return el("div", { class: "row", "data-topic": topic.id, onclick: () => openTopic(topic) }, el("button", { class: "clip" }, topicLabel(topic)), strip);
  }

  function headings() {
    const width = columns.clientWidth;
    const isUpright = axis.labels.some((label) => 7 * Math.min(label.length, 14) > width / size);
    columns.className = isTime ? "columns" : isUpright ? "columns named upright" : "columns named";
    // The table's chooser does the same for a keyboard.
    if (!isTime) return axis.labels.map((_, at) => Object.assign(cellButton(axis, at), { tabIndex: -1, style: isUpright ? `line-height:${width / size}px` : "" }));
    const fitting = timeTicks(width / 70).filter(([at, label]) => width * (1 - at / size) > 7 * label.length - 14);
    return fitting.map(([at, label]) => el("span", { style: `left:${(100 * at) / size}%` }, label));
  }

  function render() {
    const style = getComputedStyle(document.body);
    palette = Object.fromEntries(["paper", "ground", ...HEATS.map(([, name]) => name)].map((name) => [name, style.getPropertyValue(`--${name}`)]));
    columns.replaceChildren(...headings());
    rows.show(order());
  }

  const rows = rowWindow(scroller, heading, body, 24, row);
  const swatch = (name, text) => el("span", { style: `--hue:var(--${name})` }, text);
  const key = el(
    "div",
    { class: "legend key" },
    swatch("ground", "Not clearly above"),
    HEATS.map(([least, name]) => swatch(name, `over ${least}×`)),
    axis.documents.includes(0) && swatch("paper", "No documents"),
  );
  const estimates = () => order().flatMap((topic) => axis.labels.map((_, at) => estimateFields(axis, topic, at)));
  const help = note(`Each topic's prevalence by ${isTime ? axis.unit : axis.column}, as a multiple of its own average. `, isTime && remainderText(axis));
  const controls = el("div", { class: "controls" }, help, csvButton(isTime ? "over-time.csv" : "by-group.csv", ESTIMATE_COLUMNS, estimates));
  return { node: el("div", {}, controls, key, scroller), render, reveal: rows.reveal, order };
}

function remainderText(axis) {
  const parts = axis.labels.map((label, at) => `${count(axis.documents[at])} ${label.slice(1, -1)}`).slice(axis.regular);
  return parts.length ? `Documents with no place here, by their date: ${parts.join(", ")}.` : "";
}

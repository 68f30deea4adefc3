// Every topic against the periods or the groups, as a heat map.

const MATRIX_ROW_HEIGHT = 24;
// The least multiple of a topic's average for each colour. Only a cell that stands out gets one.
const HEATS = [
  { least: 1, colour: "fill" },
  { least: 1.5, colour: "bar" },
  { least: 2.5, colour: "accent" },
  { least: 4, colour: "deep" },
];

function chooseHeat(axis, topic, at) {
  const { share, isAbove } = getEstimate(axis, topic, at);
  if (share === null) return "paper";
  if (!isAbove) return "ground";
  if (axis.thin[at]) return "unsure";
  return (HEATS.findLast(({ least }) => share > least * axis.average[topic.id]) ?? HEATS[0]).colour;
}

// By the place of the peak, and then by its height. Uncertain peaks follow the clear ones, and topics with none come last.
function sortByPeak(axis, some) {
  const ranked = some.map((topic) => {
    const at = axis.peaks[topic.id];
    const { share, isAbove } = getEstimate(axis, topic, at);
    return { topic, doubt: isAbove ? Number(axis.thin[at]) : 2, place: isAbove ? at : 0, lift: share / axis.average[topic.id] || 0 };
  });
  return ranked.sort((a, b) => a.doubt - b.doubt || a.place - b.place || b.lift - a.lift).map(({ topic }) => topic);
}

function makeMatrixView(axis) {
  const isTime = axis === data.time;
  const size = isTime ? axis.regular : axis.labels.length;
  const columns = el("div");
  const body = el("div");
  const heading = el("div", { class: "heading" }, el("div", { class: "corner note" }, "In order of peak"), columns);
  const grid = el("div", { class: "matrix", style: `--least:${isTime ? size : 11 * size}px` }, heading, body);
  const scroller = el("div", { class: "scroller" }, grid);
  const rows = makeRowWindow(scroller, heading, body, MATRIX_ROW_HEIGHT, makeRow);
  const order = () => sortByPeak(axis, listMatching());
  let palette;

  function makeRow(topic) {
    function onpointermove({ offsetX }) {
      const at = clamp(Math.floor((size * offsetX) / strip.clientWidth), 0, size - 1);
      strip.title = `${topic.name}\n${nameCell(axis, at)}: ${describeEstimate(axis, topic, at)}`;
    }

    const strip = el("canvas", { width: size, height: 1, role: "img", "aria-label": describePeak(axis, topic), onpointermove });
    const pen = strip.getContext("2d", { willReadFrequently: true }); // so that it takes no GPU surface
    for (let at = 0; at < size; at += 1) {
      pen.fillStyle = palette[chooseHeat(axis, topic, at)];
      pen.fillRect(at, 0, 1, 1);
    }
    return el("div", { class: "row", "data-topic": topic.id, onclick: () => openTopic(topic) }, el("button", { class: "clip" }, topicLabel(topic)), strip);
  }

  function drawTimeHeadings(width) {
    const fitting = findTimeTicks(width / 70).filter(([at, label]) => width * (1 - at / size) > 7 * label.length - 14);
    columns.className = "columns";
    columns.replaceChildren(...fitting.map(([at, label]) => el("span", { style: `left:${(100 * at) / size}%` }, label)));
  }

  function drawGroupHeadings(width) {
    const isUpright = axis.labels.some((label) => 7 * Math.min(label.length, 14) > width / size);
    const style = isUpright ? `line-height:${width / size}px` : "";
    columns.className = isUpright ? "columns named upright" : "columns named";
    // They are no stops for the Tab key, since the table's chooser does the same.
    columns.replaceChildren(...axis.labels.map((_, at) => Object.assign(cellButton(axis, at), { tabIndex: -1, style })));
  }

  function render() {
    const style = getComputedStyle(document.body);
    const colours = ["paper", "ground", "unsure", ...HEATS.map(({ colour }) => colour)];
    palette = Object.fromEntries(colours.map((colour) => [colour, style.getPropertyValue(`--${colour}`)]));
    if (isTime) drawTimeHeadings(columns.clientWidth);
    else drawGroupHeadings(columns.clientWidth);
    rows.show(order());
  }

  const key = el(
    "div",
    { class: "legend key" },
    swatch("ground", axis.lows ? "Not clearly above" : "Not above"),
    HEATS.map(({ least, colour }) => swatch(colour, `over ${least}×`)),
    axis.thin.some((isThin, at) => isThin && !axis.tiny[at]) && swatch("unsure", "Above, but thin or partial"),
    axis.documents.includes(0) && swatch("paper", "No documents"),
  );
  const help = note(
    `Each topic's prevalence by ${isTime ? axis.unit : axis.column}, as a multiple of its own average. `,
    isTime && describeUndated(axis),
    isPair(axis) && [describeClearDifferences(axis, 0), " ", link("Show the differences", () => rankIn({ axis, at: 1 - axis.differences.baseline }))],
  );
  const listRows = () => order().flatMap((topic) => axis.labels.map((_, at) => getEstimateFields(axis, topic, at)));
  const controls = el("div", { class: "controls" }, help, csvButton(isTime ? "over-time.csv" : "by-group.csv", listEstimateColumns(axis), listRows));
  return { node: el("div", {}, controls, key, scroller), render, reveal: rows.reveal, order };
}

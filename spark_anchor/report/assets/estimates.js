// Figures by period and by group. Every view and every download reads them from here.

// An axis is the periods or the groups, and a cell is one of them, at a place among the axis's labels.
const axes = [data.time, data.groups].filter((axis) => axis?.labels.length);
const nameCell = (axis, at) => (axis.unit === "week" && at < axis.regular ? "the week of " : "") + axis.labels[at];
const isPair = (axis) => Boolean(axis.differences) && axis.labels.length === 2;

// The tables hold millionths.
function readFigure(table, topic, at) {
  const figure = table?.[topic.id][at] ?? null;
  return figure === null ? null : figure / 1e6;
}

function getEstimate(axis, topic, at) {
  const share = readFigure(axis.shares, topic, at);
  const excess = (share ?? 0) - axis.average[topic.id];
  return {
    share,
    low: readFigure(axis.lows, topic, at),
    high: readFigure(axis.highs, topic, at),
    excess,
    // Without intervals there is no test, and any excess counts.
    isAbove: axis.lows ? axis.above[topic.id].includes(at) : excess > 0 && !axis.tiny[at],
    isBelow: axis.below[topic.id].includes(at),
  };
}

// The place of the group that this one is compared with, or null. Two groups are compared with each other.
function findRival(axis, at) {
  if (!axis.differences) return null;
  if (at !== axis.differences.baseline) return axis.differences.baseline;
  return isPair(axis) ? 1 - at : null;
}

function getDifference(axis, topic, at) {
  const rival = findRival(axis, at);
  if (rival === null) return null;
  const { baseline, values, lows, highs, q } = axis.differences;
  const read = (table) => readFigure(table, topic, at === baseline ? rival : at);
  const negate = (value) => value && -value;
  const found = { value: read(values), low: read(lows), high: read(highs), q: read(q) };
  found.isClear = found.q !== null && found.q < data.mostFalseDiscoveries;
  return at === baseline ? { ...found, value: negate(found.value), low: negate(found.high), high: negate(found.low) } : found;
}

// The highest of the thin cells, or of the others, in which the topic stands out. Null if there is none.
function findPeak(axis, topic, isThin) {
  const shares = axis.shares[topic.id];
  const candidates = axis.lows ? axis.above[topic.id] : [...shares.keys()].filter((at) => getEstimate(axis, topic, at).isAbove);
  const places = candidates.filter((at) => axis.thin[at] === isThin);
  return places.length ? places.reduce((best, at) => (shares[at] > shares[best] ? at : best)) : null;
}

function describePeak(axis, topic) {
  const shares = axis.shares[topic.id];
  const where = (at) => `in ${nameCell(axis, at)}, at ${percent(getEstimate(axis, topic, at).share)}`;
  const firm = findPeak(axis, topic, false);
  const thin = findPeak(axis, topic, true);
  const sentences = [];
  if (thin !== null && (firm === null || shares[thin] > shares[firm])) {
    sentences.push(`High ${where(thin)}, but uncertain: that ${axis.unit ?? "group"} is thin or partial`);
  }
  if (firm !== null) {
    const isHighest = shares.every((share, at) => axis.tiny[at] || share <= shares[firm]);
    sentences.push(`${isHighest ? "Highest" : "Clear peak"} ${where(firm)}`);
  }
  return sentences.join(". ") || "No clear peak";
}

const describeInterval = ({ low, high }) => (low === null ? "" : `${percent(low).replace("%", "")}–${percent(high)}`);
const describeDifferenceInterval = ({ low, high }) => (low === null ? "" : `${points(low)} to ${points(high)}`);

function describeEstimate(axis, topic, at) {
  const found = getEstimate(axis, topic, at);
  const interval = found.low === null ? "" : ` (${describeInterval(found)})`;
  const caveat = axis.thin[at] && at < axis.regular ? ", thin or partial" : "";
  return `${percent(found.share)}${interval} of ${counted(axis.documents[at], "document")}${caveat}`;
}

function describeVerdict({ q, value, isClear }) {
  if (q === null) return "Too few sources to tell";
  if (!isClear) return "No clear difference";
  return value > 0 ? "Clearly higher" : "Clearly lower";
}

function describeClearDifferences(axis, at) {
  const clear = topics.filter((topic) => getDifference(axis, topic, at).isClear).length;
  const pair = `${axis.labels[at]} and ${axis.labels[findRival(axis, at)]}`;
  return `${pair} differ clearly in ${clear ? count(clear) : "none"} of ${counted(topics.length, "topic")}.`;
}

function describeUndated(axis) {
  const parts = axis.labels.map((label, at) => `${count(axis.documents[at])} ${label.slice(1, -1)}`).slice(axis.regular);
  return parts.length ? `Documents with no place here, by their date: ${parts.join(", ")}.` : "";
}

function cellButton(axis, at) {
  const title = `Rank the topics of ${nameCell(axis, at)}`;
  return el("button", { class: "link clip", title, onclick: () => rankIn({ axis, at }) }, el("bdi", {}, axis.labels[at]));
}

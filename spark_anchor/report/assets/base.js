// The data, the state, and the one way to make elements. Strings become text nodes, never markup.

const data = JSON.parse(document.getElementById("data").textContent);
const topics = data.topics;
topics.forEach((topic, id) => {
  topic.id = id;
  topic.top = topic.rankings.at(-1).map((place) => topic.words[place]);
  topic.related = [...new Set([...topic.partners, ...topic.alike].map(([other]) => topics[other]))];
});

// `matches` is null, or maps each topic that the search found to how it did. `cell` is null, or the
// period or group that ranks the table. A narrow screen shows the topic only while `reading`.
const state = { view: null, topic: null, reading: false, cell: null, stop: 6, matches: null };
const byId = (id) => document.getElementById(id);
const matching = () => (state.matches ? [...state.matches.keys()] : [...topics]);

function el(tag, attributes = {}, ...children) {
  const node = ["svg", "path", "circle", "rect", "text", "title"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const signed = (number) => number.toFixed(2).replace(/^-(?=[0.]+$)/, "").replace("-", "−");
const dotted = (...parts) => parts.filter(Boolean).join("\u00a0· ");
const note = (...children) => el("p", { class: "note" }, ...children);
const topicLabel = (topic) => [el("span", { class: "no" }, `${topic.id}`), el("bdi", {}, topic.name)];

const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);
const link = (text, onclick) => el("button", { class: "link", onclick }, text);
const topicButton = (topic) => el("button", { class: "clip", onclick: () => openTopic(topic) }, topicLabel(topic));
const hasStability = topics[0].stability !== null;

// An estimate near zero can fall below it, and is shown as none.
function percent(share) {
  if (share === null) return "–";
  if (share <= 0) return "0%";
  if (share < 0.00005) return "<0.01%";
  return `${(100 * share).toFixed(share >= 0.0995 ? 0 : share >= 0.0095 ? 1 : 2)}%`;
}

function points(difference) {
  const size = (100 * Math.abs(difference)).toFixed(Math.abs(difference) >= 0.0095 ? 1 : 2);
  return Number(size) ? `${difference < 0 ? "−" : "+"}${size}` : "0";
}

// An axis is the periods or the groups. Its figures come in millionths.
const axes = [data.time, data.groups].filter((axis) => axis?.labels.length);
const cellName = (axis, at) => (axis.unit === "week" && at < axis.regular ? "the week of " : "") + axis.labels[at];

function estimate(axis, topic, at) {
  const [share, low, high] = [axis.shares, axis.lows, axis.highs].map((all) => (all[topic.id][at] === null ? null : all[topic.id][at] / 1e6));
  const average = axis.average[topic.id];
  return { share, low, high, excess: (share ?? 0) - average, isAbove: low !== null && low > average, isBelow: high !== null && high < average };
}

const interval = ({ low, high }) => (low === null ? "" : `${percent(low).replace("%", "")}–${percent(high)}`);
const peakOf = (axis, topic) => estimate(axis, topic, axis.peaks[topic.id]);

function estimateText(axis, topic, at) {
  const found = estimate(axis, topic, at);
  const size = counted(axis.documents[at], "document") + (axis.thin[at] && at < axis.regular ? ", thin or partial" : "");
  return `${percent(found.share)}${found.low === null ? "" : ` (${interval(found)})`} of ${size}`;
}

// The data, the state, and the one way to make elements. Strings become text nodes, never markup.

const data = JSON.parse(document.getElementById("data").textContent);
const topics = data.topics;
const listTopWords = ({ words, rankings }) => rankings.at(-1).map((place) => words[place]);

topics.forEach((topic, id) => {
  topic.id = id;
  topic.modelName = topic.name; // `name` follows the reader's edits
  topic.top = listTopWords(topic);
  topic.related = [...new Set([...topic.partners, ...topic.alike].map(([other]) => topics[other]))];
});

const largestTopic = topics.reduce((largest, topic) => (topic.prevalence > largest.prevalence ? topic : largest));
const hasStability = topics[0].stability !== null;
const USUAL_WEIGHT = 0.6;
const WHOLE_MAP = { zoom: 1, centre: [0.5, 0.5] };

// All that a reader can set. Views draw from it, and navigation.js keeps it in the address and the history.
const state = {
  view: null,
  topic: largestTopic,
  isChosen: false, // whether the reader picked the topic
  reading: false, // A narrow screen shows the topic only while this holds.
  cell: null, // the period or group that ranks the table, as { axis, at }
  sorting: null, // of the table, as { name, descending }
  weight: USUAL_WEIGHT, // of the slider
  language: null, // one of `data.languages`
  map: WHOLE_MAP,
  branches: new Set(), // the open ones of the tree
  typed: "", // in the search box. The next two follow from it.
  matches: null, // a map from each topic that was found to the words that found it
  searchedCells: [], // the periods and groups that it names
};

const byId = (id) => document.getElementById(id);
const listMatching = () => (state.matches ? [...state.matches.keys()] : [...topics]);
const isMatching = (topic) => !state.matches || state.matches.has(topic);
const getWords = (topic) => state.language?.topics[topic.id] ?? topic;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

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

// Text

const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const signed = (number) => number.toFixed(2).replace(/^-(?=[0.]+$)/, "").replace("-", "−");
const dotted = (...parts) => parts.filter(Boolean).join("\u00a0· ");
const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);

function percent(share) {
  if (share === null) return "–";
  if (share <= 0) return "0%";
  if (share < 0.00005) return "<0.01%";
  if (share < 0.0095) return `${(100 * share).toFixed(2)}%`;
  return `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

// A difference of shares, in percentage points.
function points(difference) {
  const size = (100 * Math.abs(difference)).toFixed(Math.abs(difference) >= 0.0095 ? 1 : 2);
  return Number(size) ? `${difference < 0 ? "−" : "+"}${size}` : "0";
}

// Small elements

const note = (...children) => el("p", { class: "note" }, ...children);
const link = (text, onclick) => el("button", { class: "link", onclick }, text);
const swatch = (colour, text) => el("span", { style: `--hue:var(--${colour})` }, text);
const section = (title, aside, ...children) => el("section", {}, el("div", { class: "line" }, el("h3", {}, title), aside), ...children);
const junkBadge = ({ junk }) => junk && el("span", { class: "junk", title: junk.reason }, `junk: ${junk.kind}`);
const topicLabel = (topic) => [el("span", { class: "no" }, `${topic.id}`), el("bdi", {}, topic.name)];
const topicButton = (topic) => el("button", { class: "clip", onclick: () => openTopic(topic) }, topicLabel(topic));

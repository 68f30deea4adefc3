// The state as an address and as entries of the history. A link, Back and a reload all restore it from those.
// An address is #view/topic-7?name=value, and leaves out whatever has its usual value.

const hasAddress = location.protocol !== "about:"; // A notebook's frame has none.
const findLanguage = (code) => data.languages.find((language) => language.code === code) ?? null;
const findScroller = () => state.view.node.querySelector(".scroller");
const nameAxis = (axis) => (axis === data.time ? "period" : "group");
const writeCell = (cell) => cell && `${nameAxis(cell.axis)}:${cell.axis.labels[cell.at]}`;

// For each field of the state: its name in an address, and how it is written and read. Empty text is the usual value.
const ADDRESS_FIELDS = {
  cell: {
    name: "in",
    write: writeCell,
    read: (text) => axes.flatMap((axis) => axis.labels.map((_, at) => ({ axis, at }))).find((cell) => writeCell(cell) === text) ?? null,
  },
  typed: { name: "find", write: (typed) => typed, read: (text) => text },
  sorting: {
    name: "sort",
    write: (sorting) => sorting && `${sorting.descending ? "-" : ""}${sorting.name}`,
    read: (text) => (text ? { name: text.replace(/^-/, ""), descending: text.startsWith("-") } : null),
  },
  weight: {
    name: "words",
    write: (weight) => weight !== USUAL_WEIGHT && `${weight}`,
    read: (text) => (text && Number.isFinite(Number(text)) ? clamp(Number(text), 0, 1) : USUAL_WEIGHT),
  },
  language: { name: "language", write: (language) => language?.code, read: findLanguage },
  map: {
    name: "map",
    write: ({ zoom, centre }) => zoom > 1 && [zoom, ...centre].map((value) => Number(value.toFixed(5))).join("_"),
    read: (text) => {
      const [zoom, x, y] = text.split("_").map(Number);
      return makeSight(zoom, [x, y]);
    },
  },
  branches: {
    name: "open",
    write: (branches) => [...branches].map(({ key }) => key).join("_"),
    read: (text) => new Set(text.split("_").map((key) => branchesByKey.get(key)).filter(Boolean)),
  },
};

function writePath() {
  const showsTopic = state.isChosen && (state.reading || !isNarrow());
  return [state.view !== firstView && state.view.name, showsTopic && `topic-${state.topic.id}`].filter(Boolean).join("/");
}

function writeAddress() {
  const pairs = Object.entries(ADDRESS_FIELDS).map(([field, { name, write }]) => [name, write(state[field])]);
  const query = `${new URLSearchParams(pairs.filter(([, text]) => text))}`;
  return `#${writePath()}${query && "?"}${query}`;
}

function readAddress() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  const steps = path.split("/");
  const given = new URLSearchParams(query);
  const fields = Object.entries(ADDRESS_FIELDS).map(([field, { name, read }]) => [field, read(given.get(name) ?? "")]);
  return {
    view: findView(steps[0]) ?? firstView,
    number: steps.find((part) => part.startsWith("topic-"))?.slice("topic-".length),
    fields: Object.fromEntries(fields),
  };
}

// What an entry of the history keeps beside its address. It suits only this screen.
function describePlace() {
  const { topic, reading, isChosen } = state;
  const scroller = findScroller();
  return { topic: topic.id, reading, isChosen, listTop: scroller?.scrollTop, listLeft: scroller?.scrollLeft, topicTop: byId("topic").scrollTop };
}

let isMoving = false; // A move is recorded once, at its end.

function remember(method = "replaceState") {
  try {
    if (hasAddress && !isMoving) history[method](describePlace(), "", writeAddress());
  } catch {} // A browser refuses a burst of these, as from a key that is held down.
}

// A change that Back passes over, such as of the order or the zoom.
function adjust(changes) {
  Object.assign(state, changes);
  state.view.render();
  remember();
}

// A move that Back undoes.
function go(move) {
  const identify = () => `${writePath()} ${writeCell(state.cell)}`;
  const before = identify();
  remember();
  isMoving = true;
  move();
  isMoving = false;
  byId("notice").textContent = "";
  remember(identify() === before ? "replaceState" : "pushState");
}

// `place` is null if the address came from a link.
function restore(place) {
  const { view, number, fields } = readAddress();
  const linked = /^\d+$/.test(number) ? topics[Number(number)] : undefined;
  const isLost = number !== undefined && !linked;
  byId("notice").textContent = isLost ? `There is no topic ${shortened(number, 20)} here. This report has topics 0 to ${topics.length - 1}.` : "";
  Object.assign(state, fields, {
    topic: topics[place?.topic] ?? linked ?? largestTopic,
    isChosen: place?.isChosen ?? Boolean(linked),
    reading: place?.reading ?? Boolean(linked),
  });
  findTopics(state.typed);
  showView(view);
  showTopic();
  if (place) {
    findScroller()?.scrollTo(place.listLeft, place.listTop);
    byId("topic").scrollTop = place.topicTop;
  } else if (linked) view.reveal();
}

// Find topics by word, phrase, name, number, category, group or period.

const NAME_SCORE = 800; // of a name that a person gave
const PHRASE_BONUS = 10;

function foldText(text) {
  if (/^[ -~]*$/.test(text)) return text.toLowerCase();
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replaceAll("ß", "ss");
}

// Queries, terms, names and labels are all split by this, so that punctuation decides nothing.
// Initials are joined, as in "U.S.", and "C++" and "C#" keep their signs.
function splitWords(text) {
  const folded = foldText(text).replace(/['’]/g, "");
  const words = folded.match(/[\p{L}\p{M}\p{N}\p{So}]+(?:[+#]+(?![\p{L}\p{N}]))?/gu) ?? folded.split(/\s+/).filter(Boolean);
  if (words.length < 2) return words;
  return words.join(" ").replace(/(^| )([a-z](?: [a-z])+)(?= |$)/g, (_, space, initials) => space + initials.replaceAll(" ", "")).split(" ");
}

const makeKey = (text) => splitWords(text).join(" ");

// An index maps each term, and each word of a phrase or a name, to entries of { topic, score, term }.
function addToIndex(index, term, topic, score, withParts = true) {
  const words = splitWords(term);
  const whole = words.join(" ");
  for (const key of new Set(withParts ? [whole, ...words] : [whole])) {
    if (!index.has(key)) index.set(key, []);
    index.get(key).push({ topic, score: key === whole ? score : score / 4, term });
  }
}

function indexModel() {
  const index = new Map();
  for (const [term, ...pairs] of data.index) {
    for (let at = 0; at < pairs.length; at += 2) addToIndex(index, term, topics[pairs[at]], 1 + pairs[at + 1]);
  }
  for (const topic of topics) {
    for (const { words } of [topic, ...data.languages.map((language) => language.topics[topic.id])]) {
      words.forEach((word, rank) => addToIndex(index, word, topic, 40 / (2 + rank)));
    }
    if (topic.anchor) addToIndex(index, topic.anchor, topic, 5);
    if (topic.category) addToIndex(index, topic.category, topic, NAME_SCORE);
    if (topic.junk) addToIndex(index, `junk: ${topic.junk.kind}`, topic, NAME_SCORE);
    addToIndex(index, topic.modelName, topic, NAME_SCORE, topic.named); // The small words of a default name find nothing.
  }
  return index;
}

function indexTypedNames() {
  const index = new Map();
  for (const [topic, { name }] of edits) if (name) addToIndex(index, name, topic, NAME_SCORE);
  return index;
}

let modelIndex = null; // It is made at the first search.
const termOfForm = new Map(Object.entries(data.forms).map(([form, term]) => [makeKey(form), term]));
const ENGLISH_ENDINGS = [[/s$/, ""], [/es$/, ""], [/ies$/, "y"], [/(ed|ing)$/, ""], [/(ed|ing)$/, "e"], [/$/, "s"]];

// The model's own forms come first. English endings serve for forms that its text did not have.
function lookUp(word, indexes) {
  const listEntries = (keys) => keys.flatMap((key) => indexes.flatMap((index) => index.get(key) ?? []));
  const entries = listEntries([word, makeKey(termOfForm.get(word) ?? word)]);
  if (entries.length || word.length <= 3) return entries;
  return listEntries(ENGLISH_ENDINGS.map(([ending, other]) => word.replace(ending, other)));
}

// While a word is being typed: its commonest completions, and those that head or name a topic.
function complete(word, indexes) {
  const completions = [];
  for (const index of indexes) {
    for (const [key, entries] of index) if (key.startsWith(word)) completions.push(entries);
  }
  return completions
    .flatMap((entries, rank) => entries.filter(({ topic, term }) => rank < 3 || topic.top.includes(term) || term === topic.name))
    .map((entry) => ({ ...entry, score: entry.score / 100 }));
}

// Each topic's best entry for a word or a phrase.
function findBestEntries(word, indexes) {
  const exact = lookUp(word, indexes);
  const best = new Map();
  for (const entry of exact.length && word.length > 2 ? exact : [...exact, ...complete(word, indexes)]) {
    if (entry.score > (best.get(entry.topic)?.score ?? 0)) best.set(entry.topic, entry);
  }
  return best.values();
}

// The topics that have the most of the words, or have them as one phrase, as pairs of a topic and its match.
function matchWords(words) {
  modelIndex ??= indexModel();
  const indexes = [modelIndex, indexTypedNames()];
  const found = new Map();

  function add(sought, bonus, hits) {
    for (const { topic, score, term } of findBestEntries(sought, indexes)) {
      const match = found.get(topic) ?? { score: 0, words: [], hits: 0 };
      match.score += bonus * score;
      match.hits = Math.min(match.hits + hits, words.length);
      match.words.push(term);
      found.set(topic, match);
    }
  }

  if (words.length > 1) add(words.join(" "), PHRASE_BONUS, words.length);
  for (const word of words) add(word, 1, 1);
  const most = Math.max(0, ...[...found.values()].map((match) => match.hits));
  return [...found].filter(([, match]) => match.hits === most).sort((a, b) => b[1].score - a[1].score);
}

// The group or period that has these words as its label, or else the groups whose labels have them all.
function findNamedCells(words) {
  const cells = axes.flatMap((axis) => axis.labels.map((label, at) => ({ axis, at, own: splitWords(label) })));
  const exact = cells.filter(({ own }) => own.join(" ") === words.join(" "));
  const asWritten = exact.filter(({ axis, at }) => foldText(axis.labels[at]) === foldText(state.typed.trim()));
  if (exact.length) return asWritten.length ? asWritten : exact;
  return cells.filter(({ axis, own }) => axis === data.groups && words.every((word) => own.includes(word)));
}

// The topics that stand out in these cells, or if none does, those above their average.
function matchCells(cells) {
  const all = cells.flatMap(({ axis, at }) => topics.map((topic) => ({ topic, ...getEstimate(axis, topic, at) })));
  const clear = all.filter(({ isAbove }) => isAbove);
  const kept = clear.length ? clear : all.filter(({ excess }) => excess > 0);
  return kept.sort((a, b) => b.excess - a.excess).map(({ topic }) => [topic, { words: [] }]);
}

// Sets the state's matches from what is typed, and says what was found.
function findTopics(typed) {
  Object.assign(state, { typed, matches: null, searchedCells: [] });
  if (byId("search").value !== typed) byId("search").value = typed;
  const query = typed.trim();
  const words = splitWords(query);
  if (!words.length) return byId("found").replaceChildren();

  const [, prefix, number] = words.join(" ").match(/^(topic ?)?(\d+)$/) ?? [];
  const isOnlyNumber = Boolean(number) && (Boolean(prefix) || query.startsWith("#"));
  const numbered = topics[Number(number)] ? [[topics[Number(number)], { words: [] }]] : [];
  const cells = isOnlyNumber ? [] : findNamedCells(words);
  const byWords = isOnlyNumber ? [] : matchWords(words);
  const lacksWords = byWords[0]?.[1].hits < words.length;
  state.searchedCells = cells;
  state.matches = new Map([...numbered, ...matchCells(cells), ...(lacksWords && cells.length ? [] : byWords)]);

  const sentences = [];
  if (state.matches.size) {
    sentences.push(`${count(state.matches.size)} of ${counted(topics.length, "topic")} for “${query}”.`);
    if (lacksWords && !cells.length) sentences.push("None has all of these words.");
  } else {
    sentences.push(`No topic for “${query}”.`);
    if (!isOnlyNumber && data.index.length < data.vocabulary) sentences.push(`The search knows the ${count(data.index.length)} most common words.`);
  }
  const cellLinks = cells.slice(0, 3).flatMap(({ axis, at }, n) => [n ? ", " : " First come those above their average in ", cellButton(axis, at)]);
  byId("found").replaceChildren(sentences.join(" "), ...cellLinks);
}

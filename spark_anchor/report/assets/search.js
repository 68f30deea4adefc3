// Find topics by word, phrase, name, number, group or period.

const plain = (text) =>
  /^[ -~]*$/.test(text)
    ? text.toLowerCase()
    : text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replaceAll("ß", "ss").replaceAll("’", "'");
const tokensOf = (text) => plain(text).split(/[\s,_"“”]+/).filter(Boolean);

// Each term, and each word of a phrase or name, with triples of a topic, a score and the term.
const postings = new Map();
const forms = new Map(Object.entries(data.forms).map(([form, term]) => [plain(form), plain(term)]));

function post(term, topic, score) {
  const whole = plain(term);
  const parts = /[\s_-]/.test(whole) ? whole.split(/[\s_-]+/).filter(Boolean) : [];
  for (const key of new Set([whole, parts.join(" "), ...parts])) {
    if (!postings.has(key)) postings.set(key, []);
    postings.get(key).push([topic, parts.includes(key) ? score / 4 : score, term]);
  }
}

for (const [word, ...pairs] of data.index) {
  for (let at = 0; at < pairs.length; at += 2) post(word, topics[pairs[at]], 1 + pairs[at + 1]);
}
for (const topic of topics) {
  topic.words.forEach((word, rank) => post(word, topic, 40 / (2 + rank)));
  if (topic.anchor) post(topic.anchor, topic, 5);
  if (topic.named) post(topic.name, topic, 800);
}

// The model's own forms come first. English endings serve for forms that its text did not have.
function keysFor(token) {
  const endings = [[/s$/, ""], [/es$/, ""], [/ies$/, "y"], [/(ed|ing)$/, ""], [/(ed|ing)$/, "e"], [/$/, "s"]];
  const stems = token.length > 3 ? endings.map(([ending, other]) => token.replace(ending, other)) : [];
  const known = [token, forms.get(token)].filter((key) => postings.has(key));
  return known.length ? known : stems.filter((key) => postings.has(key));
}

function topicsOfToken(token) {
  const [best, exact] = [new Map(), keysFor(token)];
  const offer = (topic, score, word) => score > (best.get(topic)?.score ?? 0) && best.set(topic, { score, word });
  for (const key of exact) for (const [topic, score, word] of postings.get(key)) offer(topic, score, word);
  if (exact.length && token.length > 2) return best;
  let completions = 0; // while a word is being typed: the commonest, and those that head a topic
  for (const [key, entries] of postings) {
    if (!key.startsWith(token)) continue;
    completions += 1;
    for (const [topic, score, word] of entries) {
      if (completions <= 3 || topic.top.includes(word) || word === topic.name) offer(topic, score / 100, word);
    }
  }
  return best;
}

// Those that have the most of the words, and those that have them as one phrase.
function byWords(tokens) {
  const found = new Map();
  const phrase = tokens.length > 1 ? [tokens.join(" ")] : [];
  for (const token of [...phrase, ...tokens]) {
    for (const [topic, { score, word }] of topicsOfToken(token)) {
      const match = found.get(topic) ?? { score: 0, words: [], hits: 0 };
      match.score += score * (phrase.includes(token) ? 10 : 1);
      match.hits += phrase.includes(token) ? tokens.length : 1;
      match.words.push(word);
      found.set(topic, match);
    }
  }
  const most = Math.min(Math.max(0, ...[...found.values()].map((match) => match.hits)), tokens.length);
  const kept = [...found].filter(([, match]) => match.hits >= most).sort((a, b) => b[1].score - a[1].score);
  return { kept, hasAll: most === tokens.length };
}

// The groups whose labels have all the words, or the period that has them as its label.
function cellsNamed(tokens) {
  const isNamed = (axis, words) =>
    words.join() === tokens.join() || (axis === data.groups && tokens.every((token) => words.includes(token)));
  return axes.flatMap((axis) => axis.labels.flatMap((label, at) => (isNamed(axis, tokensOf(label)) ? [{ axis, at }] : [])));
}

function byCells(cells) {
  const all = cells.flatMap(({ axis, at }) => topics.map((topic) => [topic, estimate(axis, topic, at)]));
  const clear = all.filter(([, found]) => found.isAbove);
  const kept = clear.length ? clear : all.filter(([, found]) => found.excess > 0);
  return kept.sort((a, b) => b[1].excess - a[1].excess).map(([topic]) => [topic, { words: [] }]);
}

// Sets `state.matches`, and says what was found.
function findTopics() {
  const typed = byId("search").value.trim();
  const tokens = tokensOf(typed);
  state.matches = null;
  if (!tokens.length) return byId("found").replaceChildren();
  const [, prefix, number] = plain(typed).match(/^(topic[\s#-]*|#)?(\d+)$/) ?? [];
  const numbered = topics[Number(number)] ? [[topics[Number(number)], { words: [] }]] : [];
  const cells = prefix ? [] : cellsNamed(tokens);
  const { kept, hasAll } = prefix ? { kept: [] } : byWords(tokens);
  const worded = hasAll || !cells.length ? kept : [];
  state.matches = new Map([...numbered, ...byCells(cells), ...worded]);
  const size = count(state.matches.size);
  const rare = !prefix && data.index.length < data.vocabulary ? ` The search knows the ${count(data.index.length)} most common words.` : "";
  byId("found").replaceChildren(
    state.matches.size
      ? `${size} of ${counted(topics.length, "topic")} for “${typed}”${worded.length && !hasAll ? ". None has all of these words" : ""}.`
      : `No topic for “${typed}”.${rare}`,
    ...cells.slice(0, 3).flatMap(({ axis, at }, n) => [n ? ", " : " First come those above their average in ", cellButton(axis, at)]),
  );
}

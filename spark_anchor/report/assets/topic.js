// The page of one topic.

const HUES = 4;

function showTopic() {
  const { topic } = state;
  const panel = byId("topic");
  const focusedId = panel.contains(document.activeElement) ? document.activeElement.id : null;
  const parts = [
    el("button", { id: "back", class: "link", onclick: () => go(closeTopic) }, "‹ All topics"),
    makeTopicHeading(topic),
    topic.junk && el("p", { id: "junk", class: "note" }, junkBadge(topic), topic.junk.reason),
    topic.category && el("p", { id: "category", class: "note" }, `Category: ${topic.category}. ${describeScore(topic.category)}`),
    topic.ancestors?.length && note("Part of ", topic.ancestors.flatMap((branch, depth) => [depth && " › ", link(branch.name, () => showInTree(branch))])),
    topic.change && note(describeChange(topic.change)),
    makePartnerSection(topic),
    data.edits && makeEditSection(topic),
    makeWordSection(topic),
    data.time && makeTimeSection(topic),
    axes.includes(data.groups) && makeGroupSections(topic),
    data.corpus && makeExampleSection(topic),
  ];
  panel.replaceChildren(...parts.flat().filter(Boolean));
  panel.scrollTop = 0;
  if (data.time) drawTrend(topic);
  if (focusedId !== null) ((focusedId && byId(focusedId)) || panel).focus({ preventScroll: true });
}

function makeTopicHeading(topic) {
  const makeStepper = (id, label, sign, by) => el("button", { id, "aria-label": label, title: label, onclick: () => step(by) }, sign);
  const facts = dotted(
    `Topic ${topic.id}`,
    `${percent(topic.prevalence)} prevalence`,
    topic.anchor && `anchor “${topic.anchor}”`,
    data.corpus && `coherence ${signed(topic.coherence)}`,
    hasStability && `stability ${signed(topic.stability)}${topic.stability < data.stable ? " (changes from fit to fit)" : ""}`,
  );
  return el(
    "div",
    { class: "line" },
    el("div", {}, el("h2", { id: "heading", dir: "auto" }, topic.name), note(facts)),
    el("div", { class: "steps" }, makeStepper("previous", "Previous topic", "↑", -1), makeStepper("next", "Next topic", "↓", 1)),
  );
}

function makeWordList(topic) {
  const { words, probabilities, exclusive, rankings } = getWords(topic);
  const ranking = rankings[Math.round(state.weight * (rankings.length - 1))];
  const largest = Math.max(...ranking.map((place) => probabilities[place]));
  const within = state.language ? ` in ${state.language.name}` : "";
  const rows = ranking.map((place) => {
    const share = probabilities[place];
    const title = `${words[place]}: ${percent(share)} of this topic${within}, which has ${percent(exclusive[place])} of the word's uses`;
    const attributes = { title, style: `--length:${(100 * share) / largest}%` };
    return el("li", attributes, el("bdi", { class: "clip" }, words[place]), el("span", { class: "number" }, percent(share)));
  });
  return el("ol", { id: "words", class: "bars", style: `grid-template-rows:repeat(${Math.ceil(rows.length / 2)},auto)` }, rows);
}

function makeWordSection(topic) {
  const list = el("div", {}, makeWordList(topic));

  function slide() {
    state.weight = Number(slider.value);
    list.replaceChildren(makeWordList(topic));
    remember();
  }

  function chooseLanguage() {
    adjust({ language: findLanguage(chooser.value) });
    list.replaceChildren(makeWordList(topic));
  }

  const range = { type: "range", min: 0, max: 1, step: 1 / (topic.rankings.length - 1), value: state.weight };
  const slider = el("input", { id: "relevance", ...range, "aria-label": "From distinctive to frequent words", oninput: slide });
  const options = [{ code: "", name: "all languages" }, ...data.languages].map(({ code, name }) => el("option", { value: code }, name));
  const chooser = el("select", { id: "language", "aria-label": "Language of the words", onchange: chooseLanguage }, options);
  chooser.value = state.language?.code ?? "";
  const title = data.languages.length ? ["Words in ", chooser] : "Words";
  return section(title, el("div", { class: "slider note" }, "Distinctive", slider, "Frequent"), list);
}

// Those that share its documents, and those that share its words.
function makePartnerSection(topic) {
  function makeChips(title, pairs, measure) {
    const chips = pairs.map(([id, value]) => Object.assign(topicButton(topics[id]), { title: `${measure} ${signed(value)}` }));
    return chips.length ? [el("dt", { class: "note" }, title), el("dd", {}, chips)] : [];
  }

  const parts = [...makeChips("Occurs with", topic.partners, "Correlation of shares"), ...makeChips("Shares words with", topic.alike, "Overlap of words")];
  return parts.length ? el("dl", { id: "partners" }, parts) : el("p", { id: "partners", class: "note" }, "No other topic is close to this one.");
}

// The numbers of the topics that the examples' words have: this one, and then the commonest.
function listTopicsOfWords(topic) {
  const uses = new Map([[topic.id, Infinity]]);
  for (const [, id] of topic.examples.flatMap((example) => example.text.filter(Array.isArray))) uses.set(id, (uses.get(id) ?? 0) + 1);
  return [...uses.keys()].sort((a, b) => uses.get(b) - uses.get(a));
}

function makeExampleSection(topic) {
  if (!topic.examples.length) {
    return section("Typical documents", null, note("No document of three or more different words is even a tenth about this topic."));
  }
  const used = listTopicsOfWords(topic);
  const coloured = used.slice(0, HUES);
  const getHue = (id) => (coloured.includes(id) ? `--hue:var(--hue-${coloured.indexOf(id)})` : undefined);

  function makePiece(piece) {
    if (!Array.isArray(piece)) return piece;
    const [word, id] = piece;
    return el("span", { class: "word", style: getHue(id), title: `Topic ${id}: ${topics[id].name}` }, word);
  }

  function makeKeyEntry(id) {
    if (id === topic.id) return el("span", { style: getHue(id) }, "This topic");
    return el("button", { class: "clip", style: getHue(id), onclick: () => openTopic(topics[id]) }, topicLabel(topics[id]));
  }

  function makeArticle({ group, time, id, share, text }) {
    const source = dotted(group, time, id && `id ${id}`);
    const facts = [el("span", { class: "clip", title: source }, source), el("span", { class: "number" }, `${percent(share)} this topic`)];
    return el("article", {}, el("div", { class: "line note" }, facts), el("p", { class: "text", dir: "auto" }, text.map(makePiece)));
  }

  const legend = el("div", { class: "legend" }, coloured.map(makeKeyEntry), used.length > HUES && el("span", { class: "word" }, "Other topics"));
  return section("Typical documents", note("Words are coloured by topic"), legend, topic.examples.map(makeArticle));
}

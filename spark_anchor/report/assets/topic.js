// The page of one topic.

const HUES = 4;

function showTopic() {
  const { topic } = state;
  const panel = byId("topic");
  const focused = panel.contains(document.activeElement) ? document.activeElement.id : null;
  const stepper = (id, label, sign, by) => el("button", { id, "aria-label": label, title: label, onclick: () => step(by) }, sign);
  const facts = dotted(
    `Topic ${topic.id}`,
    `${percent(topic.prevalence)} prevalence`,
    topic.anchor && `anchor “${topic.anchor}”`,
    data.corpus && `coherence ${signed(topic.coherence)}`,
    hasStability && `stability ${signed(topic.stability)}${topic.stability < data.stable ? " (changes from fit to fit)" : ""}`,
  );
  const parts = [
    el("button", { id: "back", class: "link", onclick: () => go(closeTopic) }, "‹ All topics"),
    el(
      "div",
      { class: "line" },
      el("div", {}, el("h2", { dir: "auto" }, topic.name), note(facts)),
      el("div", { class: "steps" }, stepper("previous", "Previous topic", "↑", -1), stepper("next", "Next topic", "↓", 1)),
    ),
    topic.ancestors && note("Part of ", topic.ancestors.flatMap((node, depth) => [depth && " › ", link(node.name, () => showInTree(node))])),
    topic.change && note(changeText(topic.change)),
    partnerSection(topic),
    data.edits && editSection(topic),
    wordSection(topic),
    data.time && timeSection(topic),
    axes.includes(data.groups) && groupSection(topic),
    data.corpus && exampleSection(topic),
  ];
  panel.replaceChildren(...parts.filter(Boolean));
  panel.scrollTop = 0;
  if (data.time) drawTrend(topic);
  if (focused !== null) ((focused && byId(focused)) || panel).focus({ preventScroll: true });
}

const section = (title, aside, ...children) =>
  el("section", {}, el("div", { class: "line" }, el("h3", {}, title), aside), ...children);

const barRow = (label, length, value, title) =>
  el("li", { title, style: `--length:${100 * length}%` }, label, el("span", { class: "number" }, value));

const inTwoColumns = (id, rows) =>
  el("ol", { id, class: "bars", style: `grid-template-rows:repeat(${Math.ceil(rows.length / 2)},auto)` }, rows);

function wordSection(topic) {
  const list = el("div");
  const weight = el("output", { for: "relevance", class: "number" });
  const last = topic.rankings.length - 1;
  const range = { type: "range", min: 0, max: 1, step: 1 / last, value: state.stop / last };
  const slider = el("input", { id: "relevance", ...range, "aria-label": "Relevance weight", oninput: fill });

  function fill() {
    state.stop = Math.round(slider.value * last);
    weight.textContent = `λ = ${(state.stop / last).toFixed(1)}`;
    const ranking = topic.rankings[state.stop];
    const largest = Math.max(...ranking.map((place) => topic.probabilities[place]));
    const row = (place) => {
      const [word, share] = [topic.words[place], topic.probabilities[place]];
      const title = `${word}: ${percent(share)} of this topic, which has ${percent(topic.exclusive[place])} of the word's uses`;
      return barRow(el("bdi", { class: "clip" }, word), share / largest, percent(share), title);
    };
    list.replaceChildren(inTwoColumns("words", ranking.map(row)));
  }

  fill();
  return section("Words", el("div", { class: "slider note" }, "Distinctive", slider, "Frequent", weight), list);
}

function cellButton(axis, at) {
  const title = `Rank the topics of ${cellName(axis, at)}`;
  return el("button", { class: "link clip", title, onclick: () => rankIn(axis, at) }, el("bdi", {}, axis.labels[at]));
}

// A bar for each estimate, with a whisker for its interval.
function shareRows(axis, topic, places) {
  const peak = peakOf(axis, topic);
  const most = Math.max(peak.high ?? peak.share, ...places.map((at) => (axis.thin[at] ? 0 : estimate(axis, topic, at).share)), 1e-9);
  const place = (share) => 100 * Math.min(Math.max(share / most, 0), 1);
  return places.map((at) => {
    const found = estimate(axis, topic, at);
    const whisker = found.low !== null && el("span", { class: "whisker", style: `left:${place(found.low)}%;right:${100 - place(found.high)}%` });
    return el(
      "li",
      { class: axis.thin[at] ? "thin" : undefined, title: estimateText(axis, topic, at) },
      cellButton(axis, at),
      el("span", { class: "range" }, el("span", { class: "bar", style: `width:${place(found.share)}%` }), whisker),
      el("span", { class: "number" }, percent(found.share)),
      el("span", { class: "number note" }, interval(found)),
    );
  });
}

// The rows are made only when they are asked for.
function folded(title, rows) {
  const list = el("ol", { class: "shares", tabindex: 0, "aria-label": title });
  return el("details", { ontoggle: () => list.replaceChildren(...rows()) }, el("summary", { class: "link" }, title), list);
}

function timeSection(topic) {
  const highest = peakText(data.time, topic);
  const grey = data.time.starts.some((_, at) => data.time.thin[at] && data.time.documents[at]);
  return section(
    `Prevalence by ${data.time.unit}`,
    el("p", { id: "peak", class: "note" }, highest),
    el("div", { id: "trend", role: "img", "aria-label": highest }),
    el("p", { id: "pointed", class: "note" }, `Band: 95% interval. Dashes: average.${grey ? " Grey: thin or partial." : ""}`),
    folded("All periods", () => shareRows(data.time, topic, [...data.time.labels.keys()])),
    note(remainderText(data.time)),
  );
}

function groupSection(topic) {
  const { groups } = data;
  const shares = groups.shares[topic.id];
  const places = [...shares.keys()].sort((a, b) => groups.thin[a] - groups.thin[b] || shares[b] - shares[a]);
  return section(
    `Prevalence by ${groups.column}`,
    note("With 95% intervals"),
    el("ol", { id: "groups", class: "shares" }, shareRows(groups, topic, places.slice(0, 5))),
    places.length > 5 && folded("All groups", () => shareRows(groups, topic, places)),
  );
}

// Those that share its documents, and those that share its words.
function partnerSection(topic) {
  const chips = (title, pairs, measure) => [
    el("dt", { class: "note" }, title),
    el("dd", {}, pairs.map(([id, value]) => Object.assign(topicButton(topics[id]), { title: `${measure} ${signed(value)}` }))),
  ];
  const parts = [
    topic.partners.length && chips("Occurs with", topic.partners, "Correlation of shares"),
    topic.alike.length && chips("Shares words with", topic.alike, "Overlap of words"),
  ].filter(Boolean);
  return parts.length ? el("dl", { id: "partners" }, parts.flat()) : el("p", { id: "partners", class: "note" }, "No other topic is close to this one.");
}

function exampleSection(topic) {
  if (!topic.examples.length) {
    return section("Typical documents", null, note("No document of three or more different words is even a tenth about this topic."));
  }
  const uses = new Map([[topic.id, Infinity]]);
  for (const [, id] of topic.examples.flatMap((example) => example.text.filter(Array.isArray))) {
    uses.set(id, (uses.get(id) ?? 0) + 1);
  }
  const colored = [...uses.keys()].sort((a, b) => uses.get(b) - uses.get(a)).slice(0, HUES);
  const hue = (id) => (colored.includes(id) ? `--hue:var(--hue-${colored.indexOf(id)})` : undefined);
  const piece = (part) =>
    Array.isArray(part)
      ? el("span", { class: "word", style: hue(part[1]), title: `Topic ${part[1]}: ${topics[part[1]].name}` }, part[0])
      : part;
  const key = (id) =>
    id === topic.id
      ? el("span", { style: hue(id) }, "This topic")
      : el("button", { class: "clip", style: hue(id), onclick: () => openTopic(topics[id]) }, topicLabel(topics[id]));
  const articles = topic.examples.map((example) => {
    const source = dotted(example.group, example.time, example.id && `id ${example.id}`);
    return el(
      "article",
      {},
      el(
        "div",
        { class: "line note" },
        el("span", { class: "clip", title: source }, source),
        el("span", { class: "number" }, `${percent(example.share)} this topic`),
      ),
      el("p", { class: "text", dir: "auto" }, example.text.map(piece)),
    );
  });
  const others = uses.size > HUES && el("span", { class: "word" }, "Other topics");
  const legend = el("div", { class: "legend" }, colored.map(key), others);
  return section("Typical documents", note("Words are coloured by topic"), legend, articles);
}

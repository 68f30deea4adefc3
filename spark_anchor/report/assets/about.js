// What the page means, how far to trust it, and how it was made.

function aboutView() {
  const { corpus, time, groups, cluster } = data;
  const heading = (title) => el("h2", {}, title);
  const terms = (entries, id) => el("dl", { id }, entries.filter(Boolean).flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
  const shown = (value) => shortened(Array.isArray(value) ? value.join(", ") || "none" : `${value}`, 400);
  const remainders = (axis, noun) => (axis ? axis.labels.map((label, at) => [`${noun} ${label}`, count(axis.documents[at])]).slice(axis.regular) : []);
  const largest = topics.reduce((a, b) => (b.prevalence > a.prevalence ? b : a));
  const sources = cluster
    ? `It allows for documents of one ${cluster} being alike.`
    : "It takes different texts as independent, so it is too narrow if many come from the same few authors or occasions.";
  const glossary = [
    [
      "Prevalence",
      corpus
        ? `How much of a document is about the topic, on average. “${largest.name}” has ${percent(largest.prevalence)}. Each document counts the same, whatever its length, and all topics add up to 100%.`
        : "The topic's share of all the words that the model was fitted on, so long documents count for more. All topics add up to 100%.",
    ],
    axes.length && [
      "Trends, groups and intervals",
      `By period or group, prevalence is estimated in a way that does not flatten differences, so its average can differ somewhat from the overall figure. The 95% interval shows how far chance could move it. ${sources} Copies of a text count as one piece of evidence. Fitted topics understate differences, so the interval reaches further on the side away from the average. Among many intervals, one in twenty misses. A peak is named only where it stands out from chance, and never in a thin or partial period.`,
    ],
    corpus && ["Coherence", "How often the topic's ten main words turn up in the same documents: 0 is as by chance, and 1 is always. Above about 0.1 a topic usually reads as one subject. Short texts give lower figures, so compare topics within this report."],
    ["Stability", `How closely the topic comes back when the model is fitted again, from 0 to 1. From ${data.stable} up, it is much the same topic each time.`],
    ["Words", "A bar shows how much of the topic a word makes up. Slide toward Distinctive for the words that other topics lack. The anchor is one such word."],
    ["Related topics", "“Occurs with” names topics that turn up in the same documents, and “Shares words with” those that use the same words."],
    corpus && ["Typical documents", "Those most about the topic, with very short ones and near-copies held back. They are its best cases: most documents are more mixed."],
    ["Keys", "/ searches. J and K, or the arrows in a list, go to the next and the previous topic. Enter opens it, and Esc goes back to the list."],
  ];
  const examples = () =>
    topics.flatMap((topic) => topic.examples.map((each) => ({ ...each, ...topicFields(topic), text: each.text.map((part) => (Array.isArray(part) ? part[0] : part)).join("") })));
  const content = el(
    "div",
    { class: "scroller prose about", tabindex: 0 },
    heading("What a topic is"),
    el("p", {}, `A topic is a set of words that tend to be used together. A program found these ${count(topics.length)} by counting words, with no knowledge of their meaning. Most stand for a subject, and some only for a manner of writing. A document can be about several.`),
    el("p", {}, "Unless someone has named it, a topic goes by a few of its words. Read its documents before you quote its name."),
    heading("How far to trust this fit"),
    data.trust.map((text) => el("p", {}, text)),
    heading("Warnings"),
    data.warnings.length
      ? el("ul", { class: "warnings" }, data.warnings.map(({ meaning, message }) => el("li", {}, el("p", {}, meaning), note(message))))
      : el("p", {}, "There were none."),
    heading("How to read the figures"),
    terms(glossary),
    heading("For a methods section"),
    el("p", { id: "methods" }, data.methods),
    corpus && csvButton("typical-documents.csv", ["topic", "topicId", "name", "share", "id", "time", "group", "text"], examples, "Download the typical documents as CSV"),
    el(
      "details",
      {},
      el("summary", { class: "link" }, "All settings"),
      terms(
        [
          time && ["Time", `Column “${time.column}”, by ${time.unit}`],
          ...remainders(time, "Date"),
          groups && ["Groups", `Column “${groups.column}”, ${counted(groups.regular, "group")} shown`],
          ...remainders(groups, "Group"),
          ...Object.entries(data.settings).map(([name, value]) => [name.replaceAll("_", "-"), shown(value)]),
        ],
        "settings",
      ),
    ),
    note(`Made by spark-anchor ${data.version}.`),
  );
  return { node: el("div", {}, content), render() {}, reveal() {}, order: matching };
}

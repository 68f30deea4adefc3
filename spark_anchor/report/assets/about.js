// What the page means, how far to trust it, and how it was made.
// Whatever needs the program or its options is folded away at the end.

// Entries are pairs of a term and its meaning.
function makeDefinitions(entries, id) {
  return el("dl", { id }, entries.filter(Boolean).flatMap(([term, meaning]) => [el("dt", {}, term), el("dd", {}, meaning)]));
}

function explainTopics() {
  const helpers = [data.hasVectors && "a language model that knows which texts mean the same", hasCategories && "documents that people had tagged"].filter(Boolean);
  const guidance = helpers.length ? `guided by ${helpers.join(", and by ")}` : "with no knowledge of their meaning";
  return (
    `A topic is a set of words that tend to be used together. A program found these ${count(topics.length)} by counting words, ${guidance}. ` +
    "Most stand for a subject, and some only for a manner of writing. A document can be about several."
  );
}

function explainPrevalence() {
  if (!data.corpus) return "The topic's share of all the words that the model was fitted on, so long documents count for more. All topics add up to 100%.";
  return (
    `How much of a document is about the topic, on average. “${largestTopic.modelName}” has ${percent(largestTopic.prevalence)}. ` +
    "Each document counts the same, whatever its length, and all topics add up to 100%."
  );
}

function explainIntervals() {
  const sources = data.cluster
    ? `It allows for documents of one ${data.cluster} being alike.`
    : "It takes different texts as independent, so it is too narrow if many come from the same few authors or occasions.";
  return (
    "By period or group, prevalence is estimated in a way that does not flatten differences, so its average can differ somewhat from the overall figure. " +
    `The 95% interval shows how far chance could move it. ${sources} Copies of a text count as one piece of evidence. ` +
    "Fitted topics understate differences, so the interval reaches further on the side away from the average."
  );
}

function listGlossary() {
  const hasIntervals = axes.some((axis) => axis.lows);
  return [
    ["Prevalence", explainPrevalence()],
    hasIntervals && ["Trends, groups and intervals", explainIntervals()],
    hasIntervals && [
      "Clear",
      "Among many figures, some look high by chance alone. A peak or a difference is called clear, set in bold or in blue only if it passes a test that allows for that. " +
        "Even so, up to one in twenty topics that have no real peak will show one. And an interval can miss the average, or zero, and still not be clear. " +
        "“No clear difference” does not mean that there is none.",
    ],
    data.time && [
      "Peak",
      "The highest of the periods in which a topic is clearly above its own average. Another period may look higher, on too little evidence. " +
        "A period is thin if it has far fewer documents than those around it, and partial if the dates cover only part of it. Its figures are drawn in grey, and a high one is called uncertain.",
    ],
    data.groups?.differences && [
      "Difference, in points",
      `One group's prevalence less another's: 5% against 3% is +2 points. Groups are compared with ${data.groups.labels[data.groups.differences.baseline]}. ` +
        "In a downloaded table, a difference is clear if its q is under 0.05.",
    ],
    hasCategories && ["Categories", "People tagged some documents with these, and the model sorts all others like them. The Categories tab says how often it is right."],
    topics.some(({ junk }) => junk) && ["Junk", "A topic whose words look like no subject, such as everyday filler, the menus of web pages, code, spam or a stray language. Each says why it is marked."],
    data.corpus && [
      "Coherence",
      "How often the topic's ten main words turn up in the same documents: 0 is as by chance, and 1 is always. Above about 0.1 a topic usually reads as one subject. " +
        "Short texts give lower figures, so compare topics within this report.",
    ],
    ["Stability", `How closely the topic comes back when the model is fitted again, from 0 to 1. From ${data.stable} up, it is much the same topic each time.`],
    [
      "Words",
      "A bar shows how much of the topic a word makes up. Slide toward Frequent for the words that it uses most, and toward Distinctive for those that other topics lack. " +
        `The anchor is one such word.${data.languages.length ? " Choose a language to see the topics in its words alone." : ""}`,
    ],
    ["Related topics", "“Occurs with” names topics that turn up in the same documents, and “Shares words with” those that use the same words."],
    data.corpus && ["Typical documents", "Those most about the topic, with very short ones and near-copies held back. They are its best cases: most documents are more mixed."],
    ["Links", "The page's address keeps what you have chosen. Whoever has this file sees the same if they add the part from # on to its address."],
    ["Keys", "/ searches. J and K, or the arrows in a list, go to the next and the previous topic. Enter opens it, and Esc goes back to the list."],
  ];
}

function listSettings() {
  const { time, groups, settings } = data;
  const format = (value) => shortened(Array.isArray(value) ? value.join(", ") || "none" : `${value}`, 400);
  const listRemainders = (axis, noun) => (axis ? axis.labels.map((label, at) => [`${noun} ${label}`, count(axis.documents[at])]).slice(axis.regular) : []);
  return [
    time && ["Time", `Column “${time.column}”, by ${time.unit}`],
    ...listRemainders(time, "Date"),
    groups && ["Groups", `Column “${groups.column}”, ${counted(groups.regular, "group")} shown`],
    ...listRemainders(groups, "Group"),
    ...Object.entries(settings).map(([name, value]) => [name.replaceAll("_", "-"), format(value)]),
  ];
}

function listExampleRows() {
  const joinPieces = (pieces) => pieces.map((piece) => (Array.isArray(piece) ? piece[0] : piece)).join("");
  return topics.flatMap((topic) => topic.examples.map((example) => ({ ...example, ...getTopicFields(topic), text: joinPieces(example.text) })));
}

function makeAboutView() {
  const heading = (title) => el("h2", {}, title);
  const paragraph = (text) => el("p", {}, text);
  const fold = (id, title, ...children) => el("details", { id }, el("summary", { class: "link" }, title), ...children);
  const meanings = [...new Set(data.warnings.map(({ meaning }) => meaning))];
  const exampleColumns = [...TOPIC_COLUMNS, "share", "id", "time", "group", "text"];
  const content = el(
    "div",
    { class: "scroller prose about", tabindex: 0 },
    heading("What a topic is"),
    paragraph(explainTopics()),
    paragraph("Unless someone has named it, a topic goes by a phrase or a few words from its text. Read its documents before you quote its name."),
    heading("How far to trust this fit"),
    data.trust.map(paragraph),
    heading("Warnings"),
    meanings.length ? el("ul", { class: "warnings" }, meanings.map((meaning) => el("li", {}, paragraph(meaning)))) : paragraph("There were none."),
    heading("How to read the figures"),
    makeDefinitions(listGlossary()),
    data.corpus && csvButton("typical-documents.csv", exampleColumns, listExampleRows, "Download the typical documents as CSV"),
    fold("paper", "For a methods section", el("p", { id: "methods" }, data.methods)),
    fold(
      "technical",
      "For whoever fits the model: messages and settings",
      el("div", { id: "messages" }, data.warnings.map(({ message }) => note(message))),
      makeDefinitions(listSettings(), "settings"),
    ),
    note(`Made by spark-anchor ${data.version}.`),
  );
  return { node: el("div", {}, content), render() {}, reveal() {}, order: listMatching };
}

// The user's own categories: their topics, and how well the model sorts documents into them.

const NO_CATEGORY = "(no category)";
const hasCategories = topics.some(({ category }) => category !== null);
const findScore = (category) => data.scores?.by_category.find((score) => score.category === category);

// The largest first, and last the topics that are of none.
function listCategories() {
  const categories = [...new Set(topics.map(({ category }) => category))].map((category) => {
    const members = topics.filter((topic) => topic.category === category).sort((a, b) => b.prevalence - a.prevalence);
    const prevalence = members.reduce((sum, topic) => sum + topic.prevalence, 0);
    return { category, members, prevalence, score: findScore(category) };
  });
  return categories.sort((a, b) => (a.category === null) - (b.category === null) || b.prevalence - a.prevalence);
}

function describeScore(category) {
  if (category === null) return "Subjects that no category covers.";
  const score = findScore(category);
  if (!score) return "Its accuracy was not measured.";
  const found = `The model finds ${percent(score.recall)} of its ${counted(score.rows, "tagged document")}`;
  return score.precision === null ? `${found}.` : `${found}, and ${percent(score.precision)} of those that it puts here belong.`;
}

function describeAccuracy() {
  if (!data.scores) return "The accuracy of these categories was not measured.";
  const { accuracy, tagged_rows: rows, unsorted } = data.scores;
  return (
    `Accuracy: ${(100 * accuracy).toFixed(1)}% of ${counted(rows, "tagged document")} got the right category, each from a model that had not seen its tag. ` +
    `${(100 * unsorted).toFixed(1)}% got none, which counts as wrong. This was measured at the fit, before any later correction or edit.`
  );
}

function makeCategoriesView() {
  const list = el("div", { id: "categories", class: "scroller prose", tabindex: 0, onkeydown: moveInList });
  const categories = listCategories();
  const makeLine = (label, share) => el("div", { class: "line" }, label, el("span", { class: "number" }, percent(share)));

  function makeCategory({ category, members, prevalence }) {
    const entries = members.filter(isMatching).map((topic) => el("li", { class: "entry", "data-topic": topic.id }, makeLine(topicButton(topic), topic.prevalence)));
    const heading = el("h2", {}, makeLine(el("bdi", {}, category ?? NO_CATEGORY), prevalence));
    return entries.length && el("section", {}, heading, note(describeScore(category)), el("ul", {}, entries));
  }

  function makeConfusions() {
    const describe = ({ category, mistaken_for: other, rows }) => `${count(rows)} of “${category}” went to “${other}”`;
    return data.scores?.confused.length && note(`Commonest mistakes: ${data.scores.confused.map(describe).join("; ")}.`);
  }

  function render() {
    list.replaceChildren(...[el("p", { id: "accuracy" }, describeAccuracy()), makeConfusions(), ...categories.map(makeCategory)].filter(Boolean));
    markSelected(list);
  }

  const getFields = ({ category, members, prevalence, score }) => ({
    category: category ?? NO_CATEGORY,
    prevalence: Number(prevalence.toPrecision(3)),
    topics: members.map(({ id }) => id).join(" "),
    taggedRows: score?.rows,
    recall: score?.recall,
    precision: score?.precision,
  });
  const columns = ["category", "prevalence", "topics", "taggedRows", "recall", "precision"];
  const help = note("Each category, with its topics. Its prevalence is the sum of theirs.");
  return {
    node: el("div", {}, el("div", { class: "controls" }, help, csvButton("categories.csv", columns, () => categories.map(getFields))), list),
    render,
    reveal: () => markSelected(list)?.scrollIntoView({ block: "nearest" }),
    order: () => categories.flatMap(({ members }) => members.filter(isMatching)),
    findLead: () => categories[0].members[0],
  };
}

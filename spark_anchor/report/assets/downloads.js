// Files that the page makes. They hold what it shows, with the names that the reader has typed.

function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// Text is quoted, and gets an apostrophe where a spreadsheet would run it as a formula.
function writeCsvCell(value) {
  if (typeof value !== "string") return `${value ?? ""}`;
  return `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`;
}

// `listRows` gives objects that have the columns as keys.
function csvButton(name, columns, listRows, title = "Download CSV") {
  return link(title, () => {
    const rows = [columns, ...listRows().map((row) => columns.map((column) => row[column]))];
    const lines = rows.map((row) => `${row.map(writeCsvCell).join(",")}\r\n`);
    download(name, "text/csv", `\ufeff${lines.join("")}`); // Without the byte-order mark, Excel would misread accents.
  });
}

const TOPIC_COLUMNS = ["topic", "topicId", "name"];
const getTopicFields = (topic) => ({ topic: topic.id, topicId: topic.topicId, name: topic.name });

function listEstimateColumns(axis) {
  const compared = axis.differences ? ["comparedWith", "difference", "differenceLow", "differenceHigh", "q"] : [];
  return [...TOPIC_COLUMNS, "label", "documents", "prevalence", "low", "high", ...compared];
}

function getEstimateFields(axis, topic, at) {
  const { share, low, high } = getEstimate(axis, topic, at);
  const difference = getDifference(axis, topic, at);
  return {
    ...getTopicFields(topic),
    label: axis.labels[at],
    documents: axis.documents[at],
    prevalence: share,
    low,
    high,
    comparedWith: axis.labels[findRival(axis, at)],
    difference: difference?.value,
    differenceLow: difference?.low,
    differenceHigh: difference?.high,
    q: difference?.q,
  };
}

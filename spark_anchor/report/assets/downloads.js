// Files that the page makes.

function download(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

// Text is quoted, and gets an apostrophe where a spreadsheet would run it as a formula.
const csvCell = (value) =>
  typeof value === "string" ? `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"` : `${value ?? ""}`;

// `rows` gives objects with these keys. Without the byte-order mark, Excel would misread accents.
function csvButton(name, columns, rows, title = "Download CSV") {
  const lines = () => [columns, ...rows().map((row) => columns.map((column) => row[column]))];
  return link(title, () => download(name, "text/csv", `\ufeff${lines().map((line) => `${line.map(csvCell).join(",")}\r\n`).join("")}`));
}

const topicFields = (topic) => ({ topic: topic.id, topicId: topic.topicId, name: topic.name });
const ESTIMATE_COLUMNS = ["topic", "topicId", "name", "label", "documents", "prevalence", "low", "high"];

function estimateFields(axis, topic, at) {
  const { share, low, high } = estimate(axis, topic, at);
  const rounded = (value) => (value === null ? null : Number(value.toFixed(6)));
  return { ...topicFields(topic), label: axis.labels[at], documents: axis.documents[at], prevalence: share, low: rounded(low), high: rounded(high) };
}

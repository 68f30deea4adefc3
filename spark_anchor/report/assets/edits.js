// The names, merges and drops that a reader marks: where they are kept, and what they will do.
// topics/curation.py applies them by the same rules.

// By topic: a `name`, where "" takes one away, and a `fate`, which is "drop" or the number of the topic to merge into.
let edits = new Map();

// Each field of each topic has its own entry in the browser's storage, so that two tabs never overwrite each other.
const STORAGE_PREFIX = `spark-anchor ${data.edits?.key} `;
let hasStorage = Boolean(data.edits);

// A notebook's frame and a private window have no storage. There, edits last as long as the page.
function withStorage(action) {
  try {
    if (hasStorage) action(localStorage);
  } catch {
    hasStorage = false;
  }
}

function withField(all, topic, field, value) {
  const edit = { ...all.get(topic), [field]: value };
  const changed = new Map(all).set(topic, edit);
  if (edit.name === undefined && edit.fate === undefined) changed.delete(topic);
  return changed;
}

function useEdits(all) {
  edits = all;
  for (const topic of topics) topic.name = edits.get(topic)?.name || topic.modelName;
}

function loadEdits() {
  withStorage((storage) => {
    const stored = new Map();
    for (const key of Object.keys(storage).filter((each) => each.startsWith(STORAGE_PREFIX))) {
      const [id, field] = key.slice(STORAGE_PREFIX.length).split(" ");
      if (topics[id]) stored.set(topics[id], { ...stored.get(topics[id]), [field]: JSON.parse(storage.getItem(key)) });
    }
    useEdits(stored);
  });
}

// Sets a field, or clears it if the value is undefined. If that cannot be applied, this returns why.
function proposeEdit(topic, field, value) {
  loadEdits();
  const proposed = withField(edits, topic, field, value);
  const known = listConflicts(edits);
  const refusal = value !== undefined && listConflicts(proposed).find((conflict) => !known.includes(conflict));
  if (refusal) return refusal;
  useEdits(proposed);
  const key = `${STORAGE_PREFIX}${topic.id} ${field}`;
  withStorage((storage) => (value === undefined ? storage.removeItem(key) : storage.setItem(key, JSON.stringify(value))));
  return null;
}

// The topic that this one ends up in, which may be itself. Null if the merges go round in a circle.
function followMerges(all, topic) {
  for (let steps = 0; steps <= all.size; steps += 1) {
    const next = topics[all.get(topic)?.fate];
    if (!next) return topic;
    topic = next;
  }
  return null;
}

// Each topic that others merge into, with all of its members. It is the first of them.
function listMerges(all) {
  const merges = new Map();
  for (const topic of [...all.keys()].sort((a, b) => a.id - b.id)) {
    const target = followMerges(all, topic);
    if (target && target !== topic) merges.set(target, [...(merges.get(target) ?? [target]), topic]);
  }
  return merges;
}

const listTypedNames = (all, members) => [...new Set(members.map((topic) => all.get(topic)?.name).filter(Boolean))];

// Sentences on the edits that cannot be applied together.
function listConflicts(all) {
  const conflicts = [...all.keys()]
    .filter((topic) => !followMerges(all, topic))
    .map((topic) => `Topic ${topic.id} would be merged into itself.`);
  for (const [target, members] of listMerges(all)) {
    if (all.get(target)?.fate === "drop") {
      conflicts.push(`Topic ${members[1].id} would be merged into topic ${target.id}, and dropped with it. Keep that one, or drop both.`);
    }
    const names = listTypedNames(all, members);
    if (names.length > 1) conflicts.push(`The merged topic would have two new names, “${names[0]}” and “${names[1]}”. Take one away.`);
  }
  if (topics.every((topic) => all.get(topic)?.fate === "drop")) conflicts.push("Keep at least one topic.");
  return conflicts;
}

// A typed name comes first, and then the first name that a member already has in the model.
function findMergedName(members) {
  const keeper = members.find((topic) => topic.named && edits.get(topic)?.name !== "");
  return listTypedNames(edits, members)[0] ?? keeper?.modelName;
}

function describeEdit(topic) {
  const { name, fate } = edits.get(topic) ?? {};
  const members = listMerges(edits).get(followMerges(edits, topic));
  const mergedName = members && findMergedName(members);
  const parts = [
    name && !members && `name it “${name}”`,
    name === "" && "take its name away",
    topics[fate] && `merge into ${fate} ${topics[fate].modelName}`,
    members?.[0] === topic && `take in ${members.slice(1).map(({ id }) => id).join(" and ")}`,
    mergedName && `name the merged topic “${mergedName}”`,
    fate === "drop" && "drop",
  ].filter(Boolean);
  return parts.length ? `To do: ${parts.join(", ")}.` : "";
}

function writeEditsFile() {
  const involved = new Set([...edits].flatMap(([topic, { fate }]) => [topic, topics[fate] ?? topic]));
  const entries = [...involved].sort((a, b) => a.id - b.id).map((topic) => {
    const { name, fate } = edits.get(topic) ?? {};
    const drop = fate === "drop" || undefined;
    return JSON.stringify({ topicId: topic.topicId, name, mergeInto: topics[fate]?.topicId, drop, words: topic.top.slice(0, 8) });
  });
  return `{"format": "${data.edits.format}", "topics": [\n${entries.join(",\n")}\n]}\n`;
}

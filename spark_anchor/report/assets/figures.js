// One topic's figures by period and by group.

const GROUPS_SHOWN = 5;

// A bar for each estimate, with a whisker for its interval. The scale holds them all.
function makeShareRows(axis, topic, places) {
  const estimates = places.map((at) => ({ at, ...getEstimate(axis, topic, at) }));
  const most = Math.max(...estimates.map(({ share, high }) => high ?? share), 1e-9);
  const scale = (share) => (100 * share) / most;
  return estimates.map(({ at, share, low, high }) => {
    const whisker = low !== null && el("span", { class: "whisker", style: `left:${scale(low)}%;right:${100 - scale(high)}%` });
    return el(
      "li",
      { class: axis.thin[at] ? "thin" : undefined, title: describeEstimate(axis, topic, at) },
      cellButton(axis, at),
      el("span", { class: "range" }, el("span", { class: "bar", style: `width:${scale(share)}%` }), whisker),
      el("span", { class: "number" }, percent(share)),
      el("span", { class: "number note" }, describeInterval({ low, high })),
    );
  });
}

function makeDifferenceRows(axis, topic, places) {
  return places.map((at) => {
    const found = getDifference(axis, topic, at);
    return el(
      "li",
      { class: "compared", title: found.q === null ? undefined : `q = ${found.q.toFixed(3)}` },
      cellButton(axis, at),
      el(found.isClear ? "b" : "span", { class: "verdict" }, describeVerdict(found)),
      el("span", { class: "number" }, points(found.value)),
      el("span", { class: "number note" }, describeDifferenceInterval(found)),
    );
  });
}

// The rows are made only when they are asked for.
function makeFoldedList(title, makeRows) {
  const list = el("ol", { class: "shares", tabindex: 0, "aria-label": title });
  return el("details", { ontoggle: () => list.replaceChildren(...makeRows()) }, el("summary", { class: "link" }, title), list);
}

// `drawTrend` fills the chart and its key, once they have a width.
function makeTimeSection(topic) {
  const { time } = data;
  const peak = describePeak(time, topic);
  return section(
    `Prevalence by ${time.unit}`,
    el("p", { id: "peak", class: "note" }, peak),
    el("div", { id: "trend", role: "img", "aria-label": peak }),
    el("p", { id: "pointed", class: "note" }),
    makeFoldedList("All periods", () => makeShareRows(time, topic, [...time.labels.keys()])),
    note(describeUndated(time)),
  );
}

function makeGroupSections(topic) {
  const { groups } = data;
  const shares = groups.shares[topic.id];
  const places = [...shares.keys()].sort((a, b) => groups.thin[a] - groups.thin[b] || shares[b] - shares[a]);
  const makeLists = (id, titleOfAll, makeRows, all) => [
    el("ol", { id, class: "shares" }, makeRows(groups, topic, all.slice(0, GROUPS_SHOWN))),
    all.length > GROUPS_SHOWN && makeFoldedList(titleOfAll, () => makeRows(groups, topic, all)),
  ];
  const sections = [section(`Prevalence by ${groups.column}`, groups.lows && note("With 95% intervals"), makeLists("groups", "All groups", makeShareRows, places))];
  if (groups.differences) {
    const { baseline } = groups.differences;
    const others = places.filter((at) => at !== baseline && shares[at] !== null);
    const lists = makeLists("differences", "All differences", makeDifferenceRows, others);
    sections.push(section(`Difference from ${groups.labels[baseline]}`, note("In points, with 95% intervals"), lists));
  }
  return sections;
}

// Trends over time.

// Round dates, as pairs of a period's place and a label, and no more than `most`.
function timeTicks(most) {
  const starts = data.time.starts.map((start) => new Date(start));
  const named = (options) => (day) => day.toLocaleDateString("en", { timeZone: "UTC", ...options });
  const months = (day) => 12 * day.getUTCFullYear() + day.getUTCMonth();
  const scales = [
    ...[1, 2, 7, 14].map((n) => [(day) => (day / 864e5 - 4) / n, named({ month: "short", day: "numeric" })]),
    ...[1, 2, 3, 6].map((n) => [(day) => months(day) / n, named({ month: "short", year: "numeric" })]),
    ...[1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 5000].map((n) => [
      (day) => day.getUTCFullYear() / n,
      named({ year: "numeric" }),
    ]),
  ];
  const finest = { day: 0, week: 2, month: 4, quarter: 6 }[data.time.unit] ?? 8;
  for (const [measure, name] of scales.slice(finest)) {
    const begins = (at) => Math.floor(measure(starts[at])) > Math.floor(measure(starts[at - 1] ?? new Date(starts[0] - 1)));
    const places = [...starts.keys()].filter(begins);
    if (places.length <= Math.max(most, 2)) return (places.length ? places : [0]).map((at) => [at, name(starts[at])]);
  }
}

// A closed path for each run of periods that have figures, flat across each period.
function steps(tops, bottoms, x, y) {
  const edge = (values, places, end) => places.map((at) => `V${y(values[at]).toFixed(1)}H${x(at + end).toFixed(1)}`).join("");
  const runs = [[]];
  tops.forEach((top, at) => (top === null ? runs.push([]) : runs.at(-1).push(at)));
  const outline = (run) =>
    `M${x(run[0]).toFixed(1)} ${y(tops[run[0]]).toFixed(1)}${edge(tops, run, 1)}${bottoms ? `${edge(bottoms, run.reverse(), 0)}z` : ""}`;
  return runs.filter((run) => run.length).map(outline).join("");
}

function drawTrend(topic) {
  const [{ time }, node] = [data, byId("trend")];
  const [width, height, left, top, bottom] = [Math.max(node.clientWidth, 200), 140, 44, 6, 118];
  const found = time.starts.map((_, at) => estimate(time, topic, at));
  const peak = peakOf(time, topic);
  const highest = Math.max(...found.map(({ share }, at) => (time.thin[at] ? 0 : share)), peak.share, 1e-5);
  const most = Math.min(Math.max(peak.high ?? 0, 1.1 * highest), 1.6 * highest);
  const x = (at) => left + ((width - left - 2) * at) / found.length;
  const y = (share) => bottom - (bottom - top) * Math.min(Math.max(share / most, 0), 1);
  const decade = 10 ** Math.floor(Math.log10(most / 4));
  const gap = [1, 2, 5, 10].map((n) => n * decade).find((size) => most / size <= 4.5);
  const marks = Array.from({ length: Math.floor(most / gap) + 1 }, (_, n) => n * gap);
  const of = (name, isThin) => found.map((each, at) => (time.thin[at] === isThin ? each[name] : null));
  const ticks = timeTicks((width - left) / 75).filter(([at, label]) => x(at) + 3.5 * label.length < width);
  const cursor = el("rect", { class: "cursor", y: top, height: bottom - top });

  function point(event) {
    const at = Math.floor(((event.clientX - node.getBoundingClientRect().left - left) / (x(1) - left)));
    if (!found[at]) return;
    cursor.setAttribute("x", x(at));
    cursor.setAttribute("width", Math.max(x(1) - left, 1));
    byId("pointed").replaceChildren(cellButton(time, at), `: ${estimateText(time, topic, at)}`);
  }

  const parts = [
    el("path", { class: "grid", d: marks.map((share) => `M${left} ${y(share)}H${width}`).join("") + ticks.map(([at]) => `M${x(at)} ${bottom}v4`).join("") }),
    marks.map((share) => el("text", { x: left - 5, y: y(share) + 4, "text-anchor": "end" }, `${Number((100 * share).toPrecision(2))}%`)),
    ticks.map(([at, label]) => el("text", { x: x(at), y: height - 5, "text-anchor": "middle" }, label)),
    [true, false].flatMap((isThin) => [
      el("path", { class: isThin ? "band thin" : "band", d: steps(of("high", isThin), of("low", isThin), x, y) }),
      el("path", { class: isThin ? "curve thin" : "curve", d: steps(of("share", isThin), null, x, y) }),
    ]),
    el("path", { class: "average", d: `M${left} ${y(time.average[topic.id])}H${width}` }),
    cursor,
  ];
  node.replaceChildren(el("svg", { viewBox: `0 0 ${width} ${height}`, onpointermove: point, onpointerdown: point }, ...parts));
}

function peakText(axis, topic) {
  if (!axis.clear[topic.id] && peakOf(axis, topic).low !== null) return "No clear peak";
  const [at, shares] = [axis.peaks[topic.id], axis.shares[topic.id]];
  const isHighest = shares.every((share, other) => axis.thin[other] || share <= shares[at]);
  return `${isHighest ? "Highest" : "Surest peak"} in ${cellName(axis, at)}, at ${percent(peakOf(axis, topic).share)}`;
}

// Of one topic, or of the sum of several.
function sparkline(members, label) {
  const { shares, starts, thin } = data.time;
  const sums = starts.map((_, at) => (thin[at] ? 0 : members.reduce((sum, topic) => sum + shares[topic.id][at], 0)));
  const most = Math.max(...sums, 1);
  const outline = sums.map((sum) => `V${Math.round(100 - (100 * Math.max(sum, 0)) / most)}h1`).join("");
  const box = { viewBox: `0 0 ${sums.length} 102`, preserveAspectRatio: "none" };
  const about = label ? { role: "img", "aria-label": label } : { "aria-hidden": true };
  return el("svg", { class: "spark", ...box, ...about }, el("path", { d: `M0 102${outline}V102z` }));
}

// Trends over time.

// Round dates, as pairs of a period's place and a label, and no more than `most`.
function findTimeTicks(most) {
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

// A path for each run of periods that have figures, flat across each period. `bottoms` close it.
function traceSteps(tops, bottoms, x, y) {
  const traceEdge = (values, places, end) => places.map((at) => `V${y(values[at]).toFixed(1)}H${x(at + end).toFixed(1)}`).join("");
  const runs = [[]];
  tops.forEach((top, at) => (top === null ? runs.push([]) : runs.at(-1).push(at)));

  function traceRun(run) {
    const start = `M${x(run[0]).toFixed(1)} ${y(tops[run[0]]).toFixed(1)}`;
    const upper = traceEdge(tops, run, 1);
    return bottoms ? `${start}${upper}${traceEdge(bottoms, run.reverse(), 0)}z` : start + upper;
  }

  return runs.filter((run) => run.length).map(traceRun).join("");
}

// Round shares from 0 up to `most`.
function findShareTicks(most) {
  const decade = 10 ** Math.floor(Math.log10(most / 4));
  const gap = [1, 2, 5, 10].map((n) => n * decade).find((size) => most / size <= 4.5);
  return Array.from({ length: Math.floor(most / gap) + 1 }, (_, n) => n * gap);
}

// The scale holds every estimate and its interval, but for periods of very few documents.
// Where one of those is higher, an arrow takes the place of its line.
function drawTrend(topic) {
  const { time } = data;
  const node = byId("trend");
  const width = Math.max(node.clientWidth, 200);
  const { height, left, top, bottom } = { height: 140, left: 44, top: 6, bottom: 118 };
  const found = time.starts.map((_, at) => getEstimate(time, topic, at));
  const most = Math.max(...found.map(({ share, high }, at) => (time.tiny[at] ? 0 : high ?? 1.1 * share)), 1e-5);
  const x = (at) => left + ((width - left - 2) * at) / found.length;
  const y = (share) => bottom - (bottom - top) * clamp(share / most, 0, 1);
  const shareTicks = findShareTicks(most);
  const timeTicks = findTimeTicks((width - left) / 75).filter(([at, label]) => x(at) + 3.5 * label.length < width);
  const isOffScale = (at) => found[at].share > most;
  const offScale = [...found.keys()].filter(isOffScale);
  const pick = (name, isThin) => found.map((each, at) => (time.thin[at] === isThin && !isOffScale(at) ? each[name] : null));
  const cursor = el("rect", { class: "cursor", y: top, height: bottom - top });

  function point(event) {
    const periodWidth = x(1) - left;
    const at = Math.floor((event.clientX - node.getBoundingClientRect().left - left) / periodWidth);
    if (!found[at]) return;
    cursor.setAttribute("x", x(at));
    cursor.setAttribute("width", Math.max(periodWidth, 1));
    byId("pointed").replaceChildren(cellButton(time, at), `: ${describeEstimate(time, topic, at)}`);
  }

  const grid = [...shareTicks.map((share) => `M${left} ${y(share)}H${width}`), ...timeTicks.map(([at]) => `M${x(at)} ${bottom}v4`)];
  const parts = [
    el("path", { class: "grid", d: grid.join("") }),
    shareTicks.map((share) => el("text", { class: "share", x: left - 5, y: y(share) + 4 }, `${Number((100 * share).toPrecision(2))}%`)),
    timeTicks.map(([at, label]) => el("text", { x: x(at), y: height - 5 }, label)),
    [true, false].flatMap((isThin) => [
      el("path", { class: isThin ? "band thin" : "band", d: traceSteps(pick("high", isThin), pick("low", isThin), x, y) }),
      el("path", { class: isThin ? "curve thin" : "curve", d: traceSteps(pick("share", isThin), null, x, y) }),
    ]),
    offScale.map((at) => el("path", { class: "beyond", d: `M${x(at + 0.5)} 0l3 6h-6z` })),
    el("path", { class: "average", d: `M${left} ${y(time.average[topic.id])}H${width}` }),
    cursor,
  ];
  node.replaceChildren(el("svg", { viewBox: `0 0 ${width} ${height}`, onpointermove: point, onpointerdown: point }, ...parts));
  const key = [
    time.lows && "Band: 95% interval.",
    "Dashes: average.",
    found.some(({ share }, at) => time.thin[at] && share !== null) && "Grey: thin or partial, so uncertain.",
    offScale.length && "Arrow: above the scale, in very few documents.",
  ];
  byId("pointed").textContent = key.filter(Boolean).join(" ");
}

// The trend of one topic, or of the sum of several. Thin periods are grey, and tiny ones are left out.
function drawSparkline(members, label) {
  const { shares, starts, thin, tiny } = data.time;
  const sums = starts.map((_, at) => (tiny[at] ? 0 : members.reduce((sum, topic) => sum + shares[topic.id][at], 0)));
  const most = Math.max(...sums, 1);

  function drawArea(isThin) {
    const steps = sums.map((sum, at) => `V${thin[at] === isThin && !tiny[at] ? Math.round(100 - (100 * sum) / most) : 102}h1`);
    return el("path", { class: isThin ? "thin" : undefined, d: `M0 102${steps.join("")}V102z` });
  }

  const box = { viewBox: `0 0 ${sums.length} 102`, preserveAspectRatio: "none" };
  const about = label ? { role: "img", "aria-label": label } : { "aria-hidden": true };
  return el("svg", { class: "spark", ...box, ...about }, drawArea(false), drawArea(true));
}

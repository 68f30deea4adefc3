// Lists of topics. Each is one stop for the Tab key; the arrow keys move within it, and select.

const SPARE_ROWS = 30; // on each side of those in sight

function markSelected(list) {
  const items = [...list.querySelectorAll("[data-topic]")];
  const selected = items.find((item) => topics[item.dataset.topic] === state.topic);
  for (const item of items) {
    item.classList.toggle("selected", item === selected);
    buttonOf(item).tabIndex = item === (selected ?? items[0]) ? 0 : -1;
    buttonOf(item).setAttribute("aria-current", item === selected);
  }
  return selected;
}

const buttonOf = (item) => item.querySelector("button") ?? item;

function moved(items, current, event, back, forth) {
  const at = items.indexOf(current);
  const places = { [`Arrow${back}`]: at - 1, [`Arrow${forth}`]: at + 1, Home: 0, End: items.length - 1 };
  if (event.key in places) event.preventDefault();
  return items[places[event.key]];
}

function moveInList(event) {
  const next = moved(state.view.order(), topics[event.target.closest("[data-topic]")?.dataset.topic], event, "Up", "Down");
  if (!next) return;
  select(next);
  focusSelected();
}

// Rows of one height under a sticky heading. Only those near the sight exist, so k costs nothing.
function rowWindow(scroller, heading, body, height, rowOf) {
  let [shown, rows] = [[], new Map()];

  function fill() {
    const first = Math.max(Math.floor(scroller.scrollTop / height) - SPARE_ROWS, 0);
    const wanted = shown.slice(first, first + Math.ceil(innerHeight / height) + 2 * SPARE_ROWS);
    const kept = new Map(wanted.map((topic) => [topic, rows.get(topic) ?? rowOf(topic)]));
    for (const [topic, row] of rows) if (!kept.has(topic)) row.remove();
    let next = body.firstChild; // a row that stays is not moved, so that it keeps the focus
    for (const row of kept.values()) row === next ? (next = row.nextSibling) : body.insertBefore(row, next);
    rows = kept;
    body.style.paddingTop = `${height * first}px`;
    markSelected(body);
  }

  function show(order) {
    [shown, rows] = [order, new Map()];
    body.replaceChildren();
    Object.assign(body.style, { paddingTop: 0, height: `${height * shown.length}px` });
    fill();
  }

  function reveal() {
    const top = height * shown.indexOf(state.topic);
    const least = top + height + heading.offsetHeight + 1 - scroller.clientHeight;
    if (top >= 0) scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, least), top);
    fill();
  }

  scroller.addEventListener("scroll", fill);
  body.addEventListener("keydown", moveInList);
  return { show, reveal };
}

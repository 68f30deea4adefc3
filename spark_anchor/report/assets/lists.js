// Lists of topics. Each is one stop for the Tab key; the arrow keys move within it, and select.

const SPARE_ROWS = 30; // on each side of those in sight

// Returns the item of the selected topic, if the list has one.
function markSelected(list) {
  const items = [...list.querySelectorAll("[data-topic]")];
  const selected = items.find((item) => topics[item.dataset.topic] === state.topic);
  for (const item of items) {
    const button = item.querySelector("button") ?? item;
    item.classList.toggle("selected", item === selected);
    button.tabIndex = item === (selected ?? items[0]) ? 0 : -1;
    button.setAttribute("aria-current", item === selected);
  }
  return selected;
}

// The item that a key leads to from the current one. `back` and `forth` name two arrows.
function followKey(items, current, event, back, forth) {
  const at = items.indexOf(current);
  const places = { [`Arrow${back}`]: at - 1, [`Arrow${forth}`]: at + 1, Home: 0, End: items.length - 1 };
  if (event.key in places) event.preventDefault();
  return items[places[event.key]];
}

function moveInList(event) {
  const current = topics[event.target.closest("[data-topic]")?.dataset.topic];
  const next = followKey(state.view.order(), current, event, "Up", "Down");
  if (!next) return;
  select(next);
  focusSelected();
}

// Rows of one height under a sticky heading. Only those near the sight exist, so k costs nothing.
function makeRowWindow(scroller, heading, body, height, makeRow) {
  let shown = [];
  let rows = new Map();

  function fill() {
    const first = Math.max(Math.floor(scroller.scrollTop / height) - SPARE_ROWS, 0);
    const wanted = shown.slice(first, first + Math.ceil(innerHeight / height) + 2 * SPARE_ROWS);
    const kept = new Map(wanted.map((topic) => [topic, rows.get(topic) ?? makeRow(topic)]));
    for (const [topic, row] of rows) if (!kept.has(topic)) row.remove();
    let next = body.firstChild;
    for (const row of kept.values()) {
      if (row === next) next = row.nextSibling; // A row that stays is not moved, so that it keeps the focus.
      else body.insertBefore(row, next);
    }
    rows = kept;
    body.style.paddingTop = `${height * first}px`;
    markSelected(body);
  }

  function show(order) {
    shown = order;
    rows = new Map();
    body.replaceChildren();
    Object.assign(body.style, { paddingTop: 0, height: `${height * shown.length}px` });
    fill();
  }

  function reveal() {
    const top = height * shown.indexOf(state.topic);
    const least = top + height + heading.offsetHeight + 1 - scroller.clientHeight;
    if (top >= 0) scroller.scrollTop = clamp(scroller.scrollTop, least, top);
    fill();
  }

  scroller.addEventListener("scroll", fill);
  body.addEventListener("keydown", moveInList);
  return { show, reveal };
}

// Places for the names on the map.

const MOST_LABELS = 70;
const LABEL_HEIGHT = 15;
const ruler = document.createElement("canvas").getContext("2d");

const makeBox = (x, y, width, height) => ({ left: x - width / 2, top: y - height / 2, right: x + width / 2, bottom: y + height / 2 });
const boxesTouch = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

// As many labels as fit without touching, the most wanted first. The needed ones always get a place.
// Each has its topic's number and a line to its circle, so that none can be taken for another's.
// `spots` has each topic's circle, as { x, y, r }.
function placeLabels(chart, needed, wanted, spots) {
  const { clientWidth: width, clientHeight: height } = chart;
  ruler.font = `11.5px ${getComputedStyle(chart).fontFamily}`;
  const isInside = (box) => box.left > 0 && box.top > 0 && box.right < width && box.bottom < height;
  const getCircleBox = ({ id }, scale) => makeBox(spots[id].x, spots[id].y, scale * spots[id].r, scale * spots[id].r);
  const shown = [...new Set([...needed, ...wanted])].filter((topic) => isInside(getCircleBox(topic, 0))).slice(0, MOST_LABELS);
  const circles = shown.map((topic) => getCircleBox(topic, 1.7));
  const taken = [];

  // Below, above, right and left of a circle.
  function listPlaces({ x, y, r }, length, gap) {
    const inward = clamp(x, length / 2 + 1, width - length / 2 - 1);
    const places = [
      ...[1, -1].map((side) => ({ x: inward, y: y + side * (r + gap + 7), leader: `M${x} ${y + side * r}v${side * gap}` })),
      ...[1, -1].map((side) => ({ x: x + side * (r + gap + length / 2), y, leader: `M${x + side * r} ${y}h${side * gap}` })),
    ];
    return places.map((place) => ({ ...place, box: makeBox(place.x, place.y, length, LABEL_HEIGHT) }));
  }

  function placeLabel(topic, letters) {
    const text = `${topic.id} ${shortened(topic.name, letters)}`;
    const listAt = (gap) => listPlaces(spots[topic.id], ruler.measureText(text).width + 6, gap);
    const findFree = (places, others) => places.find(({ box }) => isInside(box) && !others.some((other) => boxesTouch(box, other)));
    let place = findFree(listAt(5), [...taken, ...circles]);
    if (needed.includes(topic)) place ??= findFree([5, 20, 35, 50, 65].flatMap(listAt), taken) ?? listAt(5)[0];
    if (!place) return null;
    taken.push(place.box);
    return { topic, text, ...place };
  }

  return shown.map((topic) => placeLabel(topic, width < 500 ? 20 : 28) ?? placeLabel(topic, 14)).filter(Boolean);
}

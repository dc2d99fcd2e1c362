// From the center outwards. A radius is a fraction of half the map.
const RINGS = [{ wordCount: 5, radius: 0.36 }, { wordCount: 10, radius: 0.68 }, { wordCount: 15, radius: 0.97 }];
const NEIGHBORHOOD_SIZE = RINGS.reduce((sum, ring) => sum + ring.wordCount, 0);

/**
 * Return map points for a word and its nearest neighbors: nearer ones on inner rings, similar ones at similar angles.
 * The t-SNE map cannot show this, since most of a word's neighbors are too rare to be on it.
 */
function layOutNeighborhood(model, row) {
  const remainingRows = model.findNeighbors(row, NEIGHBORHOOD_SIZE).map((match) => match.row);
  const points = [{ word: model.words[row], x: MAP_SIZE / 2, y: MAP_SIZE / 2, role: "match" }];
  const angles = new Map();
  for (const { wordCount, radius } of RINGS) {
    const rows = remainingRows.splice(0, wordCount);
    const role = angles.size ? undefined : "neighbor";
    for (const [ringRow, angle] of angles.size ? alignRing(model, rows, angles) : orderInnerRing(model, rows)) {
      angles.set(ringRow, angle);
      const [x, y] = [Math.sin(angle), -Math.cos(angle)].map((offset) => (MAP_SIZE / 2) * (1 + radius * offset));
      points.push({ word: model.words[ringRow], x, y, role });
    }
  }
  return points;
}

function spaceEvenly(rows, startAngle = 0) {
  return rows.map((row, index) => [row, startAngle + (2 * Math.PI * index) / rows.length]);
}

/** Follow each word by the most similar of the remaining ones. */
function orderInnerRing(model, rows) {
  const ordered = rows.slice(0, 1);
  while (ordered.length < rows.length) {
    ordered.push(model.findNeighbors(ordered.at(-1), 1, rows.filter((row) => !ordered.includes(row)))[0].row);
  }
  return spaceEvenly(ordered);
}

/** Order `rows` by the angle of the most similar word in `angles`, and rotate the ring to fit those angles. */
function alignRing(model, rows, angles) {
  const getAnchorAngle = (row) => angles.get(model.findNeighbors(row, 1, angles.keys())[0].row);
  const ordered = rows.toSorted((first, second) => getAnchorAngle(first) - getAnchorAngle(second));
  const totalOffset = spaceEvenly(ordered).reduce((sum, [row, angle]) => sum + getAnchorAngle(row) - angle, 0);
  return spaceEvenly(ordered, totalOffset / rows.length);
}

/** One model's most frequent words, as explorer.py writes them. */
class Vectors extends WordLookup {
  #unitVectors;

  constructor({ name, words, vocabularySize, vectors, map }, wordForms) {
    super(words, wordForms);
    Object.assign(this, { name, vocabularySize, map });
    this.characters = vectors;
    this.dimensions = vectors.length / words.length;
  }

  /** In row-major order. A coordinate is a character code minus that of `^`, and `~` replaces a backslash. */
  get unitVectors() {
    if (!this.#unitVectors) {
      const codes = new TextEncoder().encode(this.characters);
      this.#unitVectors = new Float32Array(codes).map((code) => (code === 126 ? 92 : code) - 94);
      for (const row of this.words.keys()) normalize(this.getVector(row));
    }
    return this.#unitVectors;
  }

  getVector(row) {
    return this.unitVectors.subarray(row * this.dimensions, (row + 1) * this.dimensions);
  }

  /** Return the top `count` of `rows` by cosine with the unit vector `query`. */
  findNearest(query, count, excluded, rows = this.words.keys()) {
    const { unitVectors, dimensions } = this;
    const best = [];
    for (const row of rows) {
      let cosine = 0;
      for (let i = 0, offset = row * dimensions; i < dimensions; i++) cosine += query[i] * unitVectors[offset + i];
      if ((best.length < count || cosine > best.at(-1).cosine) && !excluded.includes(row)) {
        best.push({ row, word: this.words[row], cosine });
        best.sort((first, second) => second.cosine - first.cosine).splice(count);
      }
    }
    return best;
  }

  findNeighbors(row, count, rows) {
    return this.findNearest(this.getVector(row), count, [row], rows);
  }

  /** Apply 3CosAdd: a is to b as c is to what? */
  solveAnalogy(rows, count) {
    const [a, b, c] = rows.map((row) => this.getVector(row));
    return this.findNearest(normalize(b.map((value, i) => value - a[i] + c[i])), count, rows);
  }
}

function normalize(vector) {
  let squaredNorm = 0;
  for (let i = 0; i < vector.length; i++) squaredNorm += vector[i] * vector[i];
  const length = Math.sqrt(squaredNorm) || 1;
  for (let i = 0; i < vector.length; i++) vector[i] /= length;
  return vector;
}

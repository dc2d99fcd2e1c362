const MAX_SUGGESTIONS = 8;
const MAX_QUERY_LENGTH = 100;

/** Finds a typed word in a vocabulary, as `Vocabulary.find` does in Python. */
class WordLookup {
  #foldedWords;
  #rows;

  /** `wordForms` is from word_forms.py. It is null for ids, which match only exactly. */
  constructor(words, wordForms) {
    Object.assign(this, { words, wordForms });
  }

  /** Remove differences of width, case, script, apostrophe and word separator. */
  foldWord(word) {
    if (!this.wordForms) return word;
    return word
      .replace(/[’‘´ʼ′`]/g, "'")
      .normalize("NFKC")
      .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
      .toLowerCase()
      .replace(/\p{Script=Han}/gu, (character) => this.wordForms.characters[character] ?? character)
      .replace(/(?<=\p{Script=Han})\s+(?=\p{Script=Han})/gu, "")
      .replace(/\s+/g, "_");
  }

  get foldedWords() {
    return (this.#foldedWords ??= this.words.map((word) => this.foldWord(word)));
  }

  /** Return the word's row, or undefined. An exact match has priority, and then the more frequent word. */
  findRow(word) {
    if (!this.#rows) {
      const rows = (this.#rows = new Map(this.words.map((entry, row) => [entry, row])));
      const addForm = (form, row) => rows.has(form) || rows.set(form, row);
      for (const [alias, target] of this.wordForms?.aliases ?? []) {
        if (rows.has(target)) for (const form of [alias, this.foldWord(alias)]) addForm(form, rows.get(target));
      }
      this.foldedWords.forEach(addForm);
    }
    return this.#rows.get(word) ?? this.#rows.get(this.foldWord(word));
  }

  /** Return the words spelled most like `word`, with the thresholds of api/suggestions.py, or that contain it. */
  suggestSpellings(word) {
    const query = this.foldWord(word).slice(0, MAX_QUERY_LENGTH);
    const minRatio = query.length <= 2 ? 0.5 : 0.65;
    const matches = [];
    this.foldedWords.forEach((entry, row) => {
      const ratio = Math.abs(entry.length - query.length) <= 2 ? computeMatchRatio(entry, query) : 0;
      if (entry.includes(query)) matches.push({ row, ratio: Math.max(ratio, minRatio) });
      else if (ratio >= minRatio) matches.push({ row, ratio });
    });
    matches.sort((first, second) => second.ratio - first.ratio);
    return matches.slice(0, MAX_SUGGESTIONS).map(({ row }) => this.words[row]);
  }
}

/** Return the length of the longest common subsequence, as a fraction of the mean length. */
function computeMatchRatio(first, second) {
  const lengths = new Array(second.length + 1).fill(0);
  for (let i = 0; i < first.length; i++) {
    for (let j = 0, diagonal = 0; j < second.length; j++) {
      const above = lengths[j + 1];
      lengths[j + 1] = first[i] === second[j] ? diagonal + 1 : Math.max(above, lengths[j]);
      diagonal = above;
    }
  }
  return (2 * lengths[second.length]) / (first.length + second.length);
}

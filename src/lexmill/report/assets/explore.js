const NEIGHBOR_COUNT = 10;
const ANALOGY_ANSWER_COUNT = 5;

const getElement = (id) => document.getElementById(id);
const explorerData = JSON.parse(getElement("vectors").textContent);
const models = explorerData.models.map((data) => new Vectors(data, explorerData.wordForms));
const largestModel = models.reduce((first, second) => (second.words.length > first.words.length ? second : first));
const language = getElement("explore").dataset.language;
const search = getElement("search");
const analogyInputs = [..."abc"].map((letter) => getElement(`analogy-${letter}`));
const examples = [...getElement("suggestions").children];
const wordMap = new WordMap(getElement("map"), {
  onSelect: (word) => {
    searchWord(word);
    getElement("map-view").scrollIntoView({ block: "nearest" });
  },
  onCursorMove: (word) => (getElement("map-cursor").textContent = word),
  onReset: showOverview,
});
const getMapModel = () => models[getElement("map-model").selectedIndex];
const isKnownWord = (word) => models.some((model) => model.findRow(word) !== undefined);
let isOverviewShown = true;

/** Strings among the children become text nodes, so a word is never read as markup. */
function createElement(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function createWordButton(word, ...children) {
  const button = createElement("button", { type: "button", lang: language }, createElement("bdi", {}, word), ...children);
  button.dataset.word = word;
  return button;
}

function createMatchList(matches) {
  const createItem = ({ word, cosine }) => createElement("li", {}, createWordButton(word, " ", createElement("span", {}, cosine.toFixed(2))));
  return createElement("ol", {}, ...matches.map(createItem));
}

/** Return a label and a button for each close spelling, or nothing if there is none. */
function createSuggestions(word) {
  const buttons = largestModel.suggestSpellings(word).map((spelling) => createWordButton(spelling));
  return buttons.length ? [createElement("small", { lang: "en" }, "Close spellings:"), ...buttons] : [];
}

function formatUnknownWord(model, word) {
  return model.words.length < model.vocabularySize
    ? `“${word}” is not among the ${model.words.length.toLocaleString("en")} words in this page; the command lexmill similar searches them all.`
    : `“${word}” is not in the vocabulary.`;
}

/** Show a column for each model: its matches with their cosines, or why it has none. */
function showLists(container, words, findMatches) {
  const columns = models.map((model) => {
    const rows = words.map((word) => model.findRow(word));
    const missing = words[rows.indexOf(undefined)];
    const body = missing === undefined
      ? createMatchList(findMatches(model, rows))
      : createElement("p", { className: "note" }, formatUnknownWord(model, missing));
    const column = createElement("div", {}, createElement("h3", {}, model.name), body);
    column.dataset.model = model.name;
    return column;
  });
  container.replaceChildren(...columns);
}

function showNeighbors() {
  const word = search.value.trim();
  const model = models.find((candidate) => candidate.findRow(word) !== undefined);
  if (model) showLists(getElement("neighbors"), [word], (listedModel, [row]) => listedModel.findNeighbors(row, NEIGHBOR_COUNT));
  else getElement("neighbors").replaceChildren();
  const suggestions = word && !model ? createSuggestions(word) : [];
  getElement("suggestions").replaceChildren(...(suggestions.length ? suggestions : examples));
  getElement("search-status").textContent = model
    ? `Nearest to “${model.words[model.findRow(word)]}”, by cosine:`
    : word && formatUnknownWord(largestModel, word);
}

function showOverview() {
  const model = getMapModel();
  const searchedRow = model.findRow(search.value.trim());
  const points = model.map.map(([row, x, y]) => ({ x, y, word: model.words[row], role: row === searchedRow ? "match" : undefined }));
  wordMap.showPoints(points.toSorted((first, second) => Boolean(second.role) - Boolean(first.role)));
  getElement("map-status").textContent = `A t-SNE map of ${points.length.toLocaleString("en")} frequent words. Choose one to see its neighbors.`;
  getElement("map-neighbors").replaceChildren();
  isOverviewShown = true;
}

/** Show the searched word among its neighbors, or the overview if the map's model lacks it. */
function showNeighborhood() {
  const model = getMapModel();
  const row = model.findRow(search.value.trim());
  if (row === undefined) return showOverview();
  wordMap.showPoints(layOutNeighborhood(model, row));
  getElement("map-status").textContent = `“${model.words[row]}” and its neighbors in ${model.name}, the nearest on the inner ring:`;
  // On a phone, the lists above are out of view.
  getElement("map-neighbors").replaceChildren(createMatchList(model.findNeighbors(row, RINGS[0].wordCount)));
  isOverviewShown = false;
}

function searchWord(word) {
  search.value = word;
  showNeighbors();
  showNeighborhood();
}

function findUnknownAnalogyInput() {
  return analogyInputs.find((input) => input.value.trim() && !isKnownWord(input.value.trim()));
}

function solveAnalogy() {
  const words = analogyInputs.map((input) => input.value.trim());
  if (words.every(Boolean)) showLists(getElement("analogy-answers"), words, (model, rows) => model.solveAnalogy(rows, ANALOGY_ANSWER_COUNT));
  else getElement("analogy-answers").replaceChildren();
  const unknownInput = findUnknownAnalogyInput();
  getElement("analogy-suggestions").replaceChildren(...(unknownInput ? createSuggestions(unknownInput.value.trim()) : []));
}

for (const [id, handler] of [["search-form", () => (showNeighbors(), showNeighborhood())], ["analogy-form", solveAnalogy]]) {
  getElement(id).addEventListener("input", (event) => event.isComposing || handler());
  getElement(id).addEventListener("compositionend", handler);
  getElement(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handler();
  });
}

/** `handler` receives the word of the clicked button, and whether it was activated by keyboard. */
function listenToWordButtons(id, handler) {
  getElement(id).addEventListener("click", (event) => {
    const word = event.target.closest("button")?.dataset.word;
    if (word !== undefined) handler(word, event.detail === 0);
  });
}

// Each handler removes the clicked button, so the keyboard focus moves elsewhere.
for (const id of ["suggestions", "neighbors", "analogy-answers"]) {
  listenToWordButtons(id, (word, isByKeyboard) => {
    searchWord(word);
    if (isByKeyboard) search.focus();
    else search.scrollIntoView({ block: "nearest" });
  });
}
listenToWordButtons("map-neighbors", (word, isByKeyboard) => {
  searchWord(word);
  if (isByKeyboard) getElement("map").focus();
});
listenToWordButtons("analogy-suggestions", (word, isByKeyboard) => {
  const input = Object.assign(findUnknownAnalogyInput(), { value: word });
  solveAnalogy();
  if (isByKeyboard) input.focus();
});
getElement("map-model").addEventListener("change", () => (isOverviewShown ? showOverview() : showNeighborhood()));
getElement("zoom-in").addEventListener("click", () => wordMap.zoomBy(1.5));
getElement("zoom-out").addEventListener("click", () => wordMap.zoomBy(1 / 1.5));
getElement("zoom-reset").addEventListener("click", showOverview);

const truncatedModel = models.find((model) => model.words.length < model.vocabularySize);
getElement("explorer-scope").textContent =
  (truncatedModel
    ? `This page contains and searches the ${truncatedModel.words.length.toLocaleString("en")} most frequent of ` +
      `${truncatedModel.vocabularySize.toLocaleString("en")} words; the command lexmill similar searches them all.`
    : "This page contains every word of these models.") + " Its vectors are rounded, so cosines are accurate to about 0.01.";
showNeighbors();
showOverview();
solveAnalogy();

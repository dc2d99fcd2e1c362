const MAP_SIZE = 1000; // explorer.py
const MARGIN = 26;
const MAX_ZOOM = 40;
const LABEL_HEIGHT = 15;
const KEY_STEP = 60;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** A scatter plot of words, with pan and zoom. A label that would overlap another is hidden until a higher zoom. */
class WordMap {
  /** `handlers` has onSelect(word), onCursorMove(word) and onReset(). */
  constructor(svg, handlers) {
    Object.assign(this, { svg, handlers });
    this.points = [];
    this.view = { x: MAP_SIZE / 2, y: MAP_SIZE / 2, zoom: 1 };
    this.textContext = document.createElement("canvas").getContext("2d");
    this.textContext.font = `12px ${getComputedStyle(svg).fontFamily}`;
    this.listenToPointers();
    this.listenToKeys();
    new ResizeObserver(() => this.draw()).observe(svg);
  }

  /** Show points with a word, x, y and an optional role. Labels of earlier points take priority. */
  showPoints(points) {
    this.points = points.map((point) => {
      const [marker, caption] = [this.createShape("g", point.role), this.createShape("g", point.role)];
      const dot = marker.appendChild(this.createShape("circle"));
      const label = caption.appendChild(this.createShape("text"));
      marker.dataset.word = caption.dataset.word = point.word;
      dot.appendChild(this.createShape("title")).textContent = point.word;
      dot.setAttribute("r", point.role ? 4 : 3);
      // Hue follows the angle around the center, so that it identifies the region at high zoom.
      dot.style.setProperty("--hue", `${Math.atan2(point.y - MAP_SIZE / 2, point.x - MAP_SIZE / 2).toFixed(2)}rad`);
      label.textContent = point.word.length > 30 ? `${point.word.slice(0, 29)}…` : point.word;
      const width = this.textContext.measureText(label.textContent).width * (point.role ? 1.2 : 1);
      return { ...point, marker, label, width };
    });
    const markers = this.points.map((point) => point.marker).reverse();
    this.svg.replaceChildren(...markers, ...this.points.map((point) => point.label.parentNode));
    this.cursor = undefined;
    this.setView(0, 0, 1);
  }

  createShape(tag, className) {
    const node = document.createElementNS(this.svg.namespaceURI, tag);
    if (className) node.setAttribute("class", className);
    return node;
  }

  /** Pixels per map unit, in x and y. */
  get scale() {
    const { clientWidth, clientHeight } = this.svg;
    return [clientWidth, clientHeight].map((side) => (Math.max(side - 2 * MARGIN, 1) / MAP_SIZE) * this.view.zoom);
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.svg;
    const [scaleX, scaleY] = this.scale;
    const labelBoxes = [];
    const isFree = ([left, top, right]) =>
      left >= 0 && right <= width && top >= 0 && top + LABEL_HEIGHT <= height &&
      labelBoxes.every((box) => left > box[2] || right < box[0] || Math.abs(top - box[1]) >= LABEL_HEIGHT);
    for (const point of new Set([this.cursor ?? [], this.points].flat())) {
      const x = width / 2 + (point.x - this.view.x) * scaleX;
      const y = height / 2 + (point.y - this.view.y) * scaleY;
      const centerOffset = -point.width / 2;
      const isVisible = x >= 0 && x <= width;
      // A label at an edge moves inwards.
      const labelOffset = isVisible ? Math.max(Math.min(centerOffset, width - x - point.width - 4), 4 - x) : centerOffset;
      const offsets = [[labelOffset, -20], [labelOffset, 5], [8, -8], [-point.width - 8, -8], [labelOffset, -35], [labelOffset, 20]];
      // Above the dot; in a sparse view, or for a highlighted word, also below it or beside it.
      const offsetCount = point.role || point === this.cursor || this.view.zoom > 2 || this.points.length < 200 ? offsets.length : 1;
      const getBox = ([dx, dy]) => [x + dx - 3, y + dy, x + dx + point.width + 3];
      const offset = offsets.slice(0, offsetCount).find((candidate) => isFree(getBox(candidate)));
      point.marker.setAttribute("transform", `translate(${x.toFixed(1)} ${y.toFixed(1)})`);
      for (const node of [point.marker, point.label]) node.toggleAttribute("data-cursor", point === this.cursor);
      point.label.style.display = offset ? "" : "none";
      if (!offset) continue;
      labelBoxes.push(getBox(offset));
      point.label.setAttribute("x", x + offset[0] - centerOffset);
      point.label.setAttribute("y", y + offset[1] + 12);
    }
    this.svg.classList.toggle("zoomed", this.view.zoom > 1);
  }

  setView(x, y, zoom) {
    const minCenter = MAP_SIZE / 2 / Math.max(zoom, 1) ** 2; // Fixed at zoom 1; at high zoom an edge can be centered.
    const clamp = (value) => Math.min(Math.max(value, minCenter), MAP_SIZE - minCenter);
    this.view = { x: clamp(x), y: clamp(y), zoom: Math.max(zoom, 1) };
    this.draw();
  }

  /** Move the keyboard cursor to the nearest word in a direction, and keep it in view. It starts at the center. */
  moveCursor([directionX, directionY]) {
    const origin = this.cursor ?? this.view;
    const computeDistance = ({ x, y }) => {
      const forward = (x - origin.x) * directionX + (y - origin.y) * directionY;
      const sideways = Math.abs((x - origin.x) * directionY + (y - origin.y) * directionX);
      return forward > 0 ? Math.hypot(forward, 2 * sideways) : Infinity;
    };
    const nearest = this.points.reduce((first, second) => (computeDistance(second) < computeDistance(first) ? second : first));
    if (computeDistance(nearest) === Infinity) return;
    this.cursor = nearest;
    this.setView(nearest.x, nearest.y, this.view.zoom);
    this.handlers.onCursorMove(nearest.word);
  }

  panBy(dx, dy) {
    const [scaleX, scaleY] = this.scale;
    this.setView(this.view.x - dx / scaleX, this.view.y - dy / scaleY, this.view.zoom);
  }

  /** Zoom about `pointer`, which stays over the same words, or else about the center. */
  zoomBy(factor, pointer) {
    const box = this.svg.getBoundingClientRect();
    const [scaleX, scaleY] = this.scale;
    const zoom = Math.min(Math.max(this.view.zoom * factor, 1), MAX_ZOOM);
    const panFraction = pointer ? 1 - this.view.zoom / zoom : 0;
    const dx = pointer ? pointer.clientX - box.left - box.width / 2 : 0;
    const dy = pointer ? pointer.clientY - box.top - box.height / 2 : 0;
    this.setView(this.view.x + (dx / scaleX) * panFraction, this.view.y + (dy / scaleY) * panFraction, zoom);
  }

  listenToPointers() {
    const activePointers = new Map();
    let dragDistance = 0;
    const getDistance = (first, second) => Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);
    this.svg.addEventListener("pointerdown", (event) => {
      activePointers.set(event.pointerId, event);
      dragDistance = 0;
    });
    addEventListener("pointermove", (event) => {
      const previous = activePointers.get(event.pointerId);
      if (!previous) return;
      const other = [...activePointers.values()].find((candidate) => candidate !== previous);
      if (other) this.zoomBy(getDistance(event, other) / (getDistance(previous, other) || 1), other);
      else this.panBy(event.clientX - previous.clientX, event.clientY - previous.clientY);
      dragDistance += getDistance(event, previous);
      activePointers.set(event.pointerId, event);
    });
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => activePointers.delete(event.pointerId));
    this.svg.addEventListener("click", (event) => {
      const word = event.target.closest("g")?.dataset.word;
      if (word !== undefined && dragDistance < 5) this.handlers.onSelect(word);
    });
    const onWheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // The page scrolls. A pinch on a trackpad sets ctrlKey.
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event);
    };
    this.svg.addEventListener("wheel", onWheel, { passive: false });
  }

  listenToKeys() {
    this.svg.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in ARROWS && event.shiftKey) this.panBy(...ARROWS[event.key].map((sign) => -sign * KEY_STEP));
      else if (event.key in ARROWS) this.moveCursor(ARROWS[event.key]);
      else if (event.key === "Enter" && this.cursor) this.handlers.onSelect(this.cursor.word);
      else if (event.key === "+" || event.key === "=") this.zoomBy(1.5);
      else if (event.key === "-") this.zoomBy(1 / 1.5);
      else if (event.key === "0") this.handlers.onReset();
      else return;
      event.preventDefault();
    });
  }
}

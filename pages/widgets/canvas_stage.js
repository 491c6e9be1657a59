// The picture: zoom, pan, and drawing with the pointer. Places are (x, y) in the image's pixels,
// and the first pixel's centre is (0, 0).

const MOST_ZOOM = 24;
const MOST_REQUEST_PIXELS = 4096;
const MOST_POINTS = 5000;
const STROKE_OPACITY = 0.65;
const VEIL = "#14181ca6";

class Stage {
  /** `owner` hears `moved()`, `pointed(place, spot)` and `drew(mark)`. */
  constructor(owner) {
    Object.assign(this, { owner, tool: "look", radius: 4, marks: [], pictures: {}, size: null });
    this.canvas = element("canvas", { tabIndex: 0, ariaLabel: "The image" });
    this.paint = element("canvas");
    this.view = { x: 0, y: 0, zoom: 1 };
    new ResizeObserver(() => this.resized()).observe(this.canvas);
    this.canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.canvas.oncontextmenu = (event) => event.preventDefault();
    this.canvas.onpointerdown = (event) => this.press(event);
    this.canvas.onpointermove = (event) => this.move(event);
    this.canvas.onpointerup = () => this.release();
    this.canvas.onpointercancel = () => this.abandon();
    this.canvas.onpointerleave = () => this.point(null);
  }

  get frame() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  get fittingZoom() {
    return Math.min(this.frame[0] / this.size[0], this.frame[1] / this.size[1], MOST_ZOOM);
  }

  /** Fields of one size keep the zoom and the place, so that they can be compared. */
  open(size) {
    const same = String(size) === String(this.size);
    Object.assign(this, { size, pictures: {}, outline: null, window: null });
    if (same) this.draw();
    else this.fit();
  }

  resized() {
    if (!this.frame[0]) return;
    for (const canvas of [this.canvas, this.paint]) {
      [canvas.width, canvas.height] = this.frame.map((side) => Math.round(side * devicePixelRatio));
    }
    if (this.fitted) this.fit();
    else this.look(this.view);
  }

  fit() {
    this.fitted = true;
    this.look({ x: 0, y: 0, zoom: 0 });
  }

  /** Centre a place, as far as the image's edges allow. */
  look({ x, y, zoom }) {
    if (this.size && this.frame[0]) {
      zoom = Math.min(Math.max(zoom, this.fittingZoom), MOST_ZOOM);
      this.fitted = zoom === this.fittingZoom;
      [x, y] = [x, y].map((value, axis) => {
        const half = Math.min(this.frame[axis] / zoom, this.size[axis]) / 2;
        return Math.min(Math.max(value, half - 0.5), this.size[axis] - half - 0.5);
      });
      this.view = { x, y, zoom };
      this.owner.moved();
    }
    this.draw();
  }

  /** The place under `spot`, a point of the screen, stays there. */
  zoomBy(factor, spot = this.frame.map((side) => side / 2)) {
    if (!this.size) return;
    const zoom = Math.min(this.view.zoom * factor, MOST_ZOOM);
    const [x, y] = this.placeAt(spot).map((value, axis) => value - (spot[axis] - this.frame[axis] / 2) / zoom);
    this.look({ x, y, zoom });
  }

  placeAt(spot) {
    const { x, y, zoom } = this.view;
    return [x, y].map((value, axis) => value + (spot[axis] - this.frame[axis] / 2) / zoom);
  }

  /** The visible part, or the whole image, and the size to ask for it at. */
  part(whole = false, mostZoom = Infinity) {
    const zoom = Math.min((whole ? this.fittingZoom : this.view.zoom) * devicePixelRatio, mostZoom);
    const [left, top] = whole ? [0, 0] : this.placeAt([0, 0]).map((value) => Math.max(Math.floor(value + 0.5), 0));
    const [right, bottom] = whole ? this.size : this.placeAt(this.frame).map((value, axis) => Math.min(Math.ceil(value + 0.5), this.size[axis]));
    const pixels = (length) => Math.min(Math.max(Math.round(length * zoom), 1), MOST_REQUEST_PIXELS);
    return { top, left, bottom, right, width: pixels(right - left), height: pixels(bottom - top) };
  }

  spotOf(event) {
    const box = this.canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    this.zoomBy(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), this.spotOf(event));
  }

  press(event) {
    if (!this.size || this.draft || this.grip) return;
    this.canvas.setPointerCapture(event.pointerId);
    const place = this.placeAt(this.spotOf(event));
    const shape = TOOLS[this.tool].shape;
    if (event.button || this.spaceDown || !shape) this.grip = place;
    else this.draft = { kind: this.tool, points: [place], radius_px: shape === "brush" ? this.radius : 0 };
    this.point(this.spotOf(event));
  }

  move(event) {
    if (!this.size) return;
    const spot = this.spotOf(event);
    const [x, y] = this.placeAt(spot);
    if (this.grip) this.look({ ...this.view, x: this.view.x + this.grip[0] - x, y: this.view.y + this.grip[1] - y });
    if (this.draft) {
      const { points } = this.draft;
      const far = Math.hypot(x - points.at(-1)[0], y - points.at(-1)[1]) * this.view.zoom >= 2;
      if (far && points.length < MOST_POINTS) points.push([x, y]);
    }
    this.point(spot);
  }

  release() {
    const { draft } = this;
    this.abandon();
    const rounded = (place) => place.map((value) => Math.round(value * 100) / 100);
    if (draft) this.owner.drew({ ...draft, points: draft.points.map(rounded) });
  }

  abandon() {
    this.draft = this.grip = null;
    this.draw();
  }

  point(spot) {
    this.spot = spot;
    this.owner.pointed(spot && this.size && !this.draft ? this.placeAt(spot) : null, spot);
    this.draw();
  }

  draw() {
    this.drawing ??= requestAnimationFrame(() => {
      this.drawing = null;
      this.canvas.style.cursor = this.grip ? "grabbing" : this.spaceDown || this.tool === "look" ? "grab" : "crosshair";
      this.drawAll(this.inImage(this.canvas));
    });
  }

  /** A cleared canvas's pen, set to the image's coordinates. */
  inImage(canvas) {
    const pen = canvas.getContext("2d");
    pen.reset();
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(this.frame[0] / 2, this.frame[1] / 2);
    pen.scale(this.view.zoom, this.view.zoom);
    pen.translate(-this.view.x, -this.view.y);
    pen.lineCap = pen.lineJoin = "round";
    return pen;
  }

  drawAll(pen) {
    if (!this.size) return;
    const rectangle = ({ top, left, bottom, right }) => [left - 0.5, top - 0.5, right - left, bottom - top];
    const picture = (shown) => shown?.bitmap && pen.drawImage(shown.bitmap, ...rectangle(shown.part));
    pen.beginPath();
    pen.rect(-0.5, -0.5, ...this.size);
    pen.clip();
    picture(this.pictures.whole);
    picture(this.pictures.pixels);
    const marks = [...this.marks, this.asked, this.draft].filter(Boolean);
    if (!this.bare) picture(this.pictures.outlines);
    for (const mark of marks.filter((one) => TOOLS[one.kind].question)) this.drawRegion(pen, mark);
    if (TOOLS[this.tool].shape === "brush") this.drawStrokes(pen, marks.filter(isStroke));
    else if (this.outline && !this.bare) this.drawLine(pen, this.outline, "white", true);
    for (const mark of marks.filter((one) => !one.anchors && !isStroke(one) && !TOOLS[one.kind].question)) {
      this.drawLine(pen, mark.points, "white", TOOLS[mark.kind].shape === "loop");
    }
    if (this.window) {
      const [top, left, bottom, right] = this.window;
      this.drawLine(pen, [[left, top], [right, top], [right, bottom], [left, bottom]], "#00d0ff", true);
    }
    if (this.flag) this.drawRing(pen, this.flag, 16 / this.view.zoom, "#dc267f");
    if (this.spot && TOOLS[this.tool].shape === "brush") {
      this.drawRing(pen, this.placeAt(this.spot), this.radius, TOOLS[this.tool].colour ?? "white");
    }
  }

  /** Strokes cover each other on a sheet of their own, which is then laid on see-through. */
  drawStrokes(pen, strokes) {
    const brush = this.inImage(this.paint);
    for (const { kind, points, radius_px } of strokes) {
      brush.globalCompositeOperation = kind === "erase" ? "destination-out" : "source-over";
      brush.strokeStyle = TOOLS[kind].colour ?? "black";
      brush.lineWidth = Math.max(2 * radius_px, 1.5 / this.view.zoom);
      brush.stroke(pathThrough(points));
    }
    pen.save();
    pen.resetTransform();
    pen.globalAlpha = STROKE_OPACITY;
    pen.drawImage(this.paint, 0, 0);
    pen.restore();
  }

  drawRegion(pen, { kind, points, text }) {
    const [width, height] = this.size;
    const corners = kind === "leave field" ? [[-1, -1], [width, -1], [width, height], [-1, height]] : points;
    if (kind !== "sample" && !this.bare) {
      pen.fillStyle = VEIL;
      pen.fill(pathThrough(corners, true));
    }
    if (kind !== "leave field") this.drawLine(pen, corners, TOOLS[kind].colour, true);
    if (!text) return;
    const middle = (axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length;
    pen.save();
    pen.translate(middle(0), middle(1));
    pen.scale(1 / this.view.zoom, 1 / this.view.zoom);
    Object.assign(pen, { font: "600 14px sans-serif", textAlign: "center", lineWidth: 4, strokeStyle: "#14181c", fillStyle: "white" });
    const words = kind === "sample" ? text : `Left out: ${text}`;
    pen.strokeText(words, 0, 0);
    pen.fillText(words, 0, 0);
    pen.restore();
  }

  drawRing(pen, [x, y], radius, colour) {
    const turns = Array.from({ length: 48 }, (_, step) => (step * Math.PI) / 24);
    this.drawLine(pen, turns.map((turn) => [x + radius * Math.cos(turn), y + radius * Math.sin(turn)]), colour, true);
  }

  /** With a dark edge, so that it shows on any image. */
  drawLine(pen, points, colour, closed) {
    for (const [ink, width] of [["#14181c", 3.5], [colour, 1.8]]) {
      Object.assign(pen, { strokeStyle: ink, lineWidth: width / this.view.zoom });
      pen.stroke(pathThrough(points, closed));
    }
  }
}

function pathThrough(points, closed = false) {
  const path = new Path2D();
  // A line needs some length to leave a dot.
  if (points.length === 1) path.moveTo(points[0][0] + 0.01, points[0][1]);
  for (const point of points) path.lineTo(...point);
  if (closed) path.closePath();
  return path;
}

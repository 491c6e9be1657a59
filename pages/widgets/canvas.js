// The Segment screen: which image is shown, what is drawn on it, and what the server is asked.

const POLL_MILLISECONDS = 700;
const ADDRESS_MILLISECONDS = 400;
const VISIT_ZOOM = 2;
const NO_ANSWER = "The server does not answer.";

class SegmentScreen {
  constructor(root) {
    Object.assign(this, { listing: { images: [], lost: [] }, sample: "", state: null, undone: [], trouble: "" });
    this.stage = new Stage(this);
    this.stage.radius = BRUSH_SIZES[4] / 2;
    this.panel = new Panel(root, this);
    this.changes = new Changes(
      (change, refusal) => this.answered(change, refusal),
      () => this.complain("Your last change is not stored yet. Keep this tab open: it is sent again until the server takes it."),
    );
    const latest = (work) => new Latest(() => work.call(this), (failure) => this.settled(failure));
    this.loads = { listing: latest(this.loadListing), state: latest(this.loadState), pixels: latest(this.loadPixels), outlines: latest(this.loadOutlines) };
    this.hover = new Latest(() => this.loadObject(), () => {});
    listen(root, "keydown", (event) => this.pressed(event));
    for (const type of ["keyup", "blur"]) listen(root, type, (event) => [" ", undefined].includes(event.key) && this.holdSpace(false));
    listen(root, "beforeunload", (event) => this.changes.waiting.length && event.preventDefault());
  }

  update(data) {
    const before = this.data;
    this.data = data;
    if (!before) [this.image, this.sample] = [data.image, data.sample];
    if (before?.version === data.version) return this.show();
    this.load("listing", "state");
  }

  get shown() {
    return this.listing.images.filter((image) => !this.sample || image.samples.includes(this.sample));
  }

  get teaching() {
    return isStroke({ kind: this.stage.tool });
  }

  get marks() {
    return this.state?.marks ?? [];
  }

  /** Undo only takes back what can be seen: strokes while teaching, and else corrections. */
  get undoable() {
    return this.marks.filter((mark) => isStroke(mark) === this.teaching);
  }

  get busy() {
    return this.changes.waiting.length > 0 || Boolean(this.state?.waiting) || Object.values(this.loads).some((load) => load.busy);
  }

  offers(kind) {
    return !this.data.crops || ["look", "leave field"].includes(kind);
  }

  load(...names) {
    for (const name of names) this.loads[name].want();
    this.show();
  }

  settled(failure) {
    if (failure) this.trouble = failure instanceof Refused ? failure.message : NO_ANSWER;
    else if (this.trouble === NO_ANSWER) this.trouble = "";
    this.show();
  }

  complain(trouble) {
    this.trouble = trouble;
    this.show();
  }

  show() {
    const { stage, marks } = this;
    stage.marks = marks;
    // Without a graphics card, a needless frame takes the processor from the preview.
    const looks = [stage.tool, stage.radius, stage.bare, stage.flag, marks.map((mark) => mark.token + (!isStroke(mark) && !mark.anchors))];
    if (this.looks !== (this.looks = String(looks))) stage.draw();
    this.panel.show();
  }

  async loadListing() {
    const listing = await ask(`batches/${this.data.batch}/images`);
    if (JSON.stringify(listing) === JSON.stringify(this.listing)) return;
    this.listing = listing;
    this.filter(this.sample);
  }

  async loadState() {
    const { image } = this;
    if (!this.listed) return;
    const state = await ask(`images/${image}/state`);
    if (image !== this.image) return;
    const before = this.state;
    // The answer may be older than changes that are on their way; the last of them asks again.
    if (before && (this.changes.waiting.length || this.loads.state.wanted)) state.marks = before.marks;
    this.state = state;
    if (!before) {
      this.stage.open(state.width ? [state.width, state.height] : null);
      if (this.stage.flag) this.centreFlag();
      this.load("pixels", "outlines");
    } else if (before.version !== state.version) {
      this.load("outlines", "listing");
      this.hover.want();
    }
    clearTimeout(this.poll);
    if (state.waiting) this.poll = setTimeout(() => this.root.isConnected && this.load("state"), POLL_MILLISECONDS);
  }

  /** The whole image lies under the visible part, so that a pan never shows a blank. */
  async loadPixels() {
    if (!this.state?.width) return;
    const { pictures } = this.stage;
    pictures.whole ??= await fetchPicture(this.image, "pixels", this.stage.part(true, 1));
    this.stage.draw();
    if (pictures !== this.stage.pictures || !this.state) return;
    pictures.pixels = this.stage.fitted ? null : await fetchPicture(this.image, "pixels", this.stage.part(false, 1));
    this.stage.draw();
  }

  async loadOutlines() {
    if (!this.state?.width) return;
    const { image, stage } = this;
    const [pictures, part] = [stage.pictures, stage.part()];
    let [picture, preview] = [null, null];
    if (this.teaching) {
      try {
        picture = await fetchPicture(image, "preview", part);
        preview = { objects: Number(picture.headers.get("X-Objects")) };
      } catch (error) {
        if (!(error instanceof Refused)) throw error;
        preview = { lack: error.message };
      }
    }
    pictures.outlines = picture ?? (await fetchPicture(image, "outlines", part));
    if (image !== this.image) return;
    this.preview = preview;
    stage.window = picture && this.state?.large ? picture.headers.get("X-Window").split(",").map(Number) : null;
    stage.draw();
    this.show();
  }

  async loadObject() {
    const [x, y] = this.place?.map(Math.round) ?? [-1, -1];
    const asking = x >= 0 && y >= 0 && this.state && !this.teaching;
    const facts = asking ? await ask(`images/${this.image}/object?x=${x}&y=${y}`) : null;
    const shown = this.place && this.state ? facts : null;
    this.stage.outline = shown?.outline;
    this.stage.draw();
    this.panel.showTip(shown, this.stage.spot);
  }

  moved() {
    this.panel.zoom.textContent = `${Math.ceil(100 * this.stage.view.zoom)}%`;
    this.load("pixels", "outlines");
  }

  pointed(place) {
    this.place = place;
    this.hover.want();
  }

  filter(sample, image = this.image) {
    this.sample = this.listing.images.some((one) => one.samples.includes(sample)) ? sample : "";
    this.panel.showMenus();
    const { shown } = this;
    if (shown.length) this.open(shown.some((one) => one.id === image) ? image : shown[0].id);
  }

  open(image) {
    if (image !== this.image || !this.listed) {
      this.answer(null);
      Object.assign(this, { image, listed: true, state: null, preview: null, undone: [], trouble: "" });
      this.stage.flag = null;
      this.stage.abandon();
      this.load("state");
    }
    this.keepAddress();
    this.show();
  }

  /** The address changes at once, for a refresh. Streamlit is told too, or it would change it back. */
  keepAddress() {
    const address = new URL(location.href);
    const wanted = { image: String(this.image), sample: this.sample };
    if (Object.entries(wanted).every(([name, value]) => (address.searchParams.get(name) ?? "") === value)) return;
    for (const [name, value] of Object.entries(wanted)) address.searchParams[value ? "set" : "delete"](name, ...(value ? [value] : []));
    history.replaceState(history.state, "", address);
    clearTimeout(this.telling);
    this.telling = setTimeout(() => this.root.isConnected && this.keep("shown", wanted), ADDRESS_MILLISECONDS);
  }

  step(by) {
    const { shown } = this;
    const image = shown[shown.findIndex((one) => one.id === this.image) + by];
    if (image) this.open(image.id);
  }

  /** Go to an image of any sample, and ring a place in it. */
  visit(image, place = null) {
    this.filter(this.shown.some((one) => one.id === image) ? this.sample : "", image);
    this.stage.flag = place;
    if (place && this.state) this.centreFlag();
  }

  centreFlag() {
    const [x, y] = this.stage.flag;
    this.stage.look({ x, y, zoom: Math.max(this.stage.view.zoom, VISIT_ZOOM) });
  }

  choose(kind) {
    if (kind === "leave field") return this.drew({ kind, points: [] });
    const before = this.teaching;
    this.stage.tool = kind;
    this.trouble = "";
    if (before !== this.teaching) {
      this.undone = [];
      this.hover.want();
      this.load("outlines");
    }
    this.show();
  }

  sizeBrush(index) {
    this.stage.radius = (BRUSH_SIZES[index] ?? 2 * this.stage.radius) / 2;
    this.show();
  }

  toggleOutlines() {
    this.stage.bare = !this.stage.bare;
    this.show();
  }

  holdSpace(down) {
    this.stage.spaceDown = down;
    this.stage.draw();
  }

  drew(mark) {
    if (!this.state) return;
    this.undone = [];
    if (!TOOLS[mark.kind].question) return this.add(mark);
    if (mark.kind !== "leave field" && mark.points.length < 3) return this.complain(TOOLS[mark.kind].hint);
    this.stage.asked = mark;
    this.panel.ask(mark);
    this.stage.draw();
  }

  /** The reason or name for the mark that was asked about; null drops the mark. */
  answer(text) {
    const { asked } = this.stage;
    if (!asked) return;
    this.stage.asked = null;
    this.panel.ask(null);
    if (text) this.add({ ...asked, text });
    this.stage.draw();
  }

  add({ kind, points, radius_px, text }) {
    const mark = { kind, points, radius_px, text, token: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    this.change("marks", mark, [...this.marks, mark]);
  }

  takeBack(marks) {
    if (!marks.length) return;
    this.undone.push(marks);
    const tokens = marks.map((mark) => mark.token);
    this.change("undo", tokens, this.marks.filter((mark) => !tokens.includes(mark.token)));
  }

  undo() {
    this.takeBack(this.undoable.slice(-1));
  }

  redo() {
    for (const mark of this.undone.pop() ?? []) this.add(mark);
  }

  change(route, body, marks) {
    this.state.marks = marks;
    this.stage.flag = null;
    this.trouble = "";
    this.changes.send({ image: this.image, route, body });
    this.show();
  }

  answered(change, refusal) {
    if (refusal || this.trouble.startsWith("Your last")) this.trouble = refusal ?? "";
    if (!this.changes.waiting.length) this.load(...(this.teaching ? ["outlines"] : []), "state", "listing");
  }

  async save(how) {
    this.saving = true;
    this.complain("");
    try {
      this.tell("saved", await ask(`batches/${this.data.batch}/${how}`, "POST"));
      if (how === "instant") this.choose("look");
      this.load("state");
    } catch (error) {
      this.settled(error);
    }
    this.saving = false;
    this.show();
  }

  showSegmenters() {
    document.getElementById("segmenters")?.scrollIntoView({ behavior: "smooth" });
  }

  pressed(event) {
    if (isTyping(event) || event.altKey || this.stage.asked) return;
    const key = event.key.toLowerCase();
    const size = BRUSH_SIZES.indexOf(2 * this.stage.radius);
    const tool = Object.keys(TOOLS).find((kind) => TOOLS[kind].key === key && this.offers(kind));
    const withControl = { z: () => (event.shiftKey ? this.redo() : this.undo()), y: () => this.redo() };
    const plain = {
      arrowleft: () => this.step(-1),
      arrowright: () => this.step(1),
      o: () => this.toggleOutlines(),
      f: () => this.stage.fit(),
      "+": () => this.stage.zoomBy(1.5),
      "=": () => this.stage.zoomBy(1.5),
      "-": () => this.stage.zoomBy(1 / 1.5),
      "[": () => this.sizeBrush(size - 1),
      "]": () => this.sizeBrush(size + 1),
      escape: () => this.stage.abandon(),
      // Away from the picture, Space still presses buttons.
      " ": this.stage.spot && (() => this.holdSpace(true)),
    };
    if (event.composedPath()[0].type === "range" && key.startsWith("arrow")) return;
    const action = event.ctrlKey || event.metaKey ? withControl[key] : tool ? () => this.choose(tool) : plain[key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}

export default mounted(SegmentScreen);

// Objects as crops, one key per label. Each key takes effect here at once; the outbox stores it.

const COLUMNS = 8;
const PAGE = 4 * COLUMNS;
const LOADED_AHEAD = 600;
const CLASS_KEYS = "1234567890qwertyuipsdghjkl";

const placeOf = (item) => `${item.image}/${item.x}/${item.y}`;

class Gallery {
  items = [];
  cursor = 0;
  selected = new Set();
  history = [];
  labels = {};
  shown = { field: false, outline: false };
  tiles = new Map();

  constructor(root) {
    const tool = (key, label, onclick) => element("button", { onclick }, element("kbd", {}, key), label);
    this.views = element("div", { className: "row views" });
    this.keys = element("div", { className: "row keys" });
    this.undoButton = tool("Z", "Undo", () => this.undo());
    this.toggles = {
      field: tool("F", "In its field", () => this.toggle("field")),
      outline: tool("O", "Outline", () => this.toggle("outline")),
    };
    this.picture = element("img", { alt: "The current object" });
    this.caption = element("div", { className: "quiet" });
    this.grid = element("div", { className: "tiles" });
    this.work = element("div", { className: "work" },
      element("div", { className: "preview" },
        this.picture, element("div", { className: "row" }, ...Object.values(this.toggles)), this.caption),
      this.grid);
    this.empty = element("div", { className: "empty quiet" }, "Loading…");
    this.status = element("span", { role: "status" });
    this.range = element("span", { className: "quiet" });
    root.append(
      this.views,
      element("div", { className: "row" }, this.keys, element("span", { className: "spacer" }),
        tool("Space", "Skip", () => this.move(this.cursor + 1)), this.undoButton,
        tool("A", "Select page", () => this.selectPage())),
      this.work,
      this.empty,
      element("div", { className: "row" }, this.status, element("span", { className: "spacer" }), this.range,
        element("button", { onclick: () => this.turn(-1), ariaLabel: "Previous page" }, "‹"),
        element("button", { onclick: () => this.turn(1), ariaLabel: "Next page" }, "›")),
    );
    this.work.hidden = true;
    listen(root, "keydown", (event) => this.press(event));
  }

  update(data) {
    const before = this.data;
    this.data = data;
    this.outbox ??= new Outbox(data.name, (trouble) => this.stored(trouble));
    this.keys.hidden = this.undoButton.hidden = data.readOnly;
    this.classes = new Map(data.classes.map((kind) => [kind.id, kind]));
    this.keys.replaceChildren(...data.classes.map((kind, number) =>
      element("button", { onclick: () => this.label(kind.id), style: `--colour: ${kind.colour}` },
        number < CLASS_KEYS.length && element("kbd", {}, CLASS_KEYS[number].toUpperCase()), kind.name)));
    const same = ["sample", "view", "revision"].every((key) => before?.[key] === data[key]);
    if (same) this.draw();
    else this.open(before?.view === data.view ? this.view : data.view);
  }

  async open(view) {
    Object.assign(this, { view, items: [], cursor: 0, total: null, selected: new Set(), loading: null });
    this.tiles.clear();
    this.draw();
    await this.load();
  }

  /** Append the objects that follow. Labelling reorders the server's list, so ask from its start. */
  async load() {
    const items = (this.loading = this.items);
    const query = new URLSearchParams({ view: this.view, count: items.length + LOADED_AHEAD });
    if (this.data.sample !== null) query.set("sample", this.data.sample);
    await this.outbox.flush();
    const labelsBefore = { ...this.labels };
    let page;
    try {
      page = await ask(`batches/${this.data.batch}/gallery?${query}`);
    } catch (error) {
      this.stored(`The objects could not be loaded: ${error.message}`);
      await pause(RESEND_MILLISECONDS);
      return items === this.items && this.root.isConnected ? this.load() : null;
    }
    if (items !== this.items) return;
    const known = new Set(items.map(placeOf));
    items.push(...page.items.filter((item) => !known.has(placeOf(item))));
    this.total = items.length + page.total - page.items.length;
    for (const id of this.classes.keys()) {
      this.labels[id] = (page.labels[id] ?? 0) + (this.labels[id] ?? 0) - (labelsBefore[id] ?? 0);
    }
    Object.assign(this, { side: page.side, counted: page.counted, loading: null });
    this.draw();
  }

  press(event) {
    if (isTyping(event) || event.altKey) return;
    // On some keyboards the digits need Shift, so their place counts.
    const key = /^(Digit|Numpad)\d$/.test(event.code) ? event.code.at(-1) : event.key.toLowerCase();
    if ((event.ctrlKey || event.metaKey) && key !== "z") return;
    const kind = key.length === 1 && this.data.classes[CLASS_KEYS.indexOf(key)];
    const step = { arrowright: 1, " ": 1, arrowleft: -1, arrowdown: COLUMNS, arrowup: -COLUMNS }[key];
    const action = {
      z: () => this.undo(),
      backspace: () => this.undo(),
      delete: () => this.label(null),
      f: () => this.toggle("field"),
      o: () => this.toggle("outline"),
      a: () => this.selectPage(),
      escape: () => this.move(this.cursor),
    }[key];
    if (!kind && !step && !action) return;
    event.preventDefault();
    // A key that is held down must not label what nobody has looked at.
    if (kind && !event.repeat) this.label(kind.id);
    else if (step) this.move(this.cursor + step);
    else action?.();
  }

  label(classId) {
    const places = this.selected.size ? [...this.selected] : [this.cursor];
    const items = places.map((place) => this.items[place]).filter(Boolean);
    if (!items.length || this.data.readOnly) return;
    this.history.push(items.map((item) => [item, item.label]));
    this.assign(items.map((item) => [item, classId]));
    this.move(Math.max(...places) + 1);
  }

  undo() {
    const changes = this.history.pop();
    if (!changes) return;
    // The object may be on show again as another record, if the view has changed since.
    const places = changes.map(([item]) => this.items.findIndex((one) => placeOf(one) === placeOf(item)));
    this.assign(changes.map(([item, label], number) => [this.items[places[number]] ?? item, label]));
    this.move(places[0] < 0 ? this.cursor : places[0]);
  }

  assign(changes) {
    for (const [item, label] of changes) {
      if (item.label) this.labels[item.label]--;
      if (label) this.labels[label] = (this.labels[label] ?? 0) + 1;
      item.label = label;
    }
    this.outbox.add(changes.map(([{ image, x, y }, label]) => ({ image, x, y, class_id: label })));
  }

  stored(trouble) {
    this.trouble = trouble;
    this.drawStatus();
    const complete = this.items.length === this.total && this.items.every((item) => item.label);
    if (this.data.views[this.view]?.finishes && complete && !this.outbox.waiting.length) this.tell("finished", true);
  }

  /** The cursor may stand one past the last object, where a key labels nothing. */
  move(place) {
    this.cursor = Math.max(0, Math.min(place, this.items.length));
    this.selected.clear();
    const left = this.items.length - this.cursor;
    if (left < LOADED_AHEAD / 2 && this.items.length < this.total && !this.loading) this.load();
    this.draw();
  }

  get start() {
    return PAGE * Math.floor(Math.max(0, Math.min(this.cursor, this.items.length - 1)) / PAGE);
  }

  turn(pages) {
    if (this.start + pages * PAGE < this.items.length) this.move(this.start + pages * PAGE);
  }

  select(from, to) {
    for (let place = from; place <= Math.min(to, this.items.length - 1); place++) this.selected.add(place);
    this.draw();
  }

  selectPage() {
    this.select(this.start, this.start + PAGE - 1);
  }

  click(place, event) {
    if (event.shiftKey) return this.select(Math.min(place, this.cursor), Math.max(place, this.cursor));
    if (!event.ctrlKey && !event.metaKey) return this.move(place);
    if (!this.selected.size) this.selected.add(this.cursor);
    if (!this.selected.delete(place)) this.selected.add(place);
    this.draw();
  }

  toggle(what) {
    this.shown[what] = !this.shown[what];
    this.draw();
  }

  address(item, kind) {
    return `api/images/${item.image}/${kind}?x=${item.x}&y=${item.y}&side=${this.side}&v=${item.version}`;
  }

  /** Tiles are made a page ahead, which loads their pictures before they are needed. */
  tile(place) {
    const item = this.items[place];
    if (!this.tiles.has(place)) {
      const parts = [element("img", { alt: "", draggable: false, fetchPriority: "low" }), element("span")];
      this.tiles.set(place, element("div", { onclick: (event) => this.click(place, event) }, ...parts));
    }
    const tile = this.tiles.get(place);
    const [picture, badge] = tile.children;
    const source = this.address(item, this.shown.outline ? "outlined" : "crop");
    if (picture.getAttribute("src") !== source) picture.src = source;
    const label = this.classes.get(item.label);
    const states = { tile: true, labelled: label, current: place === this.cursor, selected: this.selected.has(place) };
    tile.className = Object.keys(states).filter((state) => states[state]).join(" ");
    tile.style = `--colour: ${label?.colour}`;
    tile.dataset.place = placeOf(item);
    badge.textContent = label?.name ?? (item.probability ? `${Math.round(100 * item.probability)}%` : "");
    return tile;
  }

  draw() {
    const { start, items } = this;
    for (const place of this.tiles.keys()) if (Math.abs(place - start) > 3 * PAGE) this.tiles.delete(place);
    const tiles = items.slice(start, start + 2 * PAGE).map((_, offset) => this.tile(start + offset));
    if (this.grid.firstChild !== tiles[0] || this.grid.children.length < PAGE) {
      this.grid.replaceChildren(...tiles.slice(0, PAGE));
    }
    this.work.hidden = !items.length;
    this.work.classList.toggle("with-field", this.shown.field);
    this.empty.hidden = Boolean(items.length);
    this.empty.textContent = this.total === null ? "Loading…" : this.data.views[this.view]?.empty ?? "There is nothing in this class.";
    this.range.textContent = items.length ? `${count(start + 1)} to ${count(Math.min(start + PAGE, items.length))} of ${count(this.total)}` : "";
    this.undoButton.disabled = !this.history.length;
    for (const [what, button] of Object.entries(this.toggles)) button.ariaPressed = this.shown[what];
    this.drawPreview();
    this.drawViews();
    this.drawStatus();
  }

  drawPreview() {
    const item = this.items[this.cursor];
    this.picture.style.visibility = item ? "" : "hidden";
    if (!item) return void (this.caption.textContent = this.items.some((one) => !one.label) && this.data.views[this.view]?.finishes
      ? "Some objects were skipped. Go back and label them." : "That was the last one.");
    const source = this.shown.field ? this.address(item, "field") : this.tile(this.cursor).firstChild.getAttribute("src");
    if (this.picture.getAttribute("src") !== source) {
      // A new element, or the last object would stay on show until this one has loaded.
      const picture = element("img", { alt: this.picture.alt, src: source, decoding: "sync" });
      this.picture.replaceWith(picture);
      this.picture = picture;
    }
    const guess = this.classes.get(item.predicted);
    this.caption.textContent = this.selected.size > 1
      ? `${this.selected.size} selected: one key labels them all.`
      : guess
        ? `${item.name}. The model says ${guess.name}, ${Math.round(100 * item.probability)}% sure.`
        : this.data.views[this.view]?.hint ?? item.name;
  }

  drawViews() {
    const chip = (view, colour, ...words) =>
      element("button", { ariaPressed: view === this.view, onclick: () => this.open(view), style: `--colour: ${colour}` },
        Boolean(colour) && element("span", { className: "swatch" }), ...words);
    const signature = JSON.stringify([this.view, this.data.views, this.data.classes]);
    if (signature === this.drawnViews) return;
    this.drawnViews = signature;
    this.views.hidden = !this.data.byClass;
    this.views.replaceChildren(
      ...Object.entries(this.data.views).map(([view, { title }]) => chip(view, null, title)),
      ...this.data.classes.map((kind) => chip(String(kind.id), kind.colour, kind.name)));
  }

  drawStatus() {
    const total = Object.values(this.labels).reduce((sum, one) => sum + one, 0);
    const parts = this.data.classes.filter(({ id }) => this.labels[id]).map(({ id, name }) => `${count(this.labels[id])} ${name}`);
    const saved = this.outbox.waiting.length ? "Saving…" : "All saved.";
    this.status.className = this.trouble ? "trouble" : "quiet";
    const drawn = this.data.views[this.view]?.finishes && this.total;
    this.status.textContent = this.trouble
      || (drawn && `${count(this.total - this.items.filter((item) => item.label).length)} to go. ${saved}`)
      || (total ? `${count(total)} of ${count(this.counted)} labelled: ${parts.join(", ")}. ${saved}` : "");
  }
}

export default mounted(Gallery);

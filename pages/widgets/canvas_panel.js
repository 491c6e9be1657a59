// The controls round the picture. They hold no state: `show` draws them from the screen's.

const BRUSH_SIZES = [1, 2, 3, 5, 7, 9, 13, 17, 23, 31, 45, 65, 91, 129, 181, 257];

const button = (title, onclick, properties = {}, ...before) => element("button", { type: "button", onclick, ...properties }, ...before, title);
const block = (className, ...children) => element("div", { className }, ...children);
const several = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

function swatch(colour, className = "swatch") {
  const made = element("span", { className });
  made.style.setProperty("--colour", colour);
  return made;
}

class Panel {
  constructor(root, screen) {
    this.screen = screen;
    const { stage } = screen;
    const chosen = (action) => (event) => {
      action(event.target.value);
      stage.canvas.focus({ preventScroll: true });
    };
    const tool = (kind) => {
      const { title, key, colour, shape, wide } = TOOLS[kind];
      const properties = { className: wide ? "wide" : "", ariaLabel: title };
      const signs = [key ? element("kbd", {}, key.toUpperCase()) : null, shape === "brush" && colour ? swatch(colour) : null];
      return button(title, () => screen.choose(kind), properties, ...signs);
    };
    this.tools = Object.fromEntries(Object.keys(TOOLS).map((kind) => [kind, tool(kind)]));
    const tools = (brushes) => block("tools", ...Object.keys(TOOLS).filter((kind) => isStroke({ kind }) === brushes).map((kind) => this.tools[kind]));

    root.append(
      block(
        "row top",
        (this.samples = element("select", { ariaLabel: "Sample", className: "samples", onchange: chosen((name) => screen.filter(name)) })),
        (this.previous = button("‹", () => screen.step(-1), { ariaLabel: "Previous image", title: "Previous image (←)" })),
        (this.images = element("select", { ariaLabel: "Image", className: "images", onchange: chosen((id) => screen.open(Number(id))) })),
        (this.next = button("›", () => screen.step(1), { ariaLabel: "Next image", title: "Next image (→)" })),
        (this.position = block("quiet")),
        block("spacer"),
        (this.outlines = button("Outlines", () => screen.toggleOutlines(), { ariaLabel: "Outlines" }, element("kbd", {}, "O"))),
        (this.undo = button("Undo", () => screen.undo(), { title: "Ctrl+Z" })),
        (this.redo = button("Redo", () => screen.redo(), { title: "Ctrl+Shift+Z" })),
      ),
      (this.stage = block(
        "stage",
        stage.canvas,
        (this.notice = block("notice")),
        (this.tip = element("div", { className: "tip", role: "tooltip", hidden: true })),
        block(
          "zoom",
          button("−", () => stage.zoomBy(1 / 1.5), { ariaLabel: "Zoom out" }),
          (this.zoom = button("", () => stage.fit(), { ariaLabel: "Fit", title: "Fit the image (F)" })),
          button("+", () => stage.zoomBy(1.5), { ariaLabel: "Zoom in" }),
        ),
        (this.form = element(
          "form",
          { hidden: true, onsubmit: (event) => (event.preventDefault(), screen.answer(this.answer.value)) },
          element("label", {}, (this.question = element("b")), (this.answer = element("input", { required: true, maxLength: 200, pattern: ".*\\S.*" }))),
          (this.suggestions = block("row")),
          block("row", element("button", { className: "primary" }, "Save"), button("Cancel", () => screen.answer(null))),
        )),
      )),
      block(
        "side",
        block("tabs", (this.checkTab = button("Check and correct", () => screen.choose("look"))), (this.teachTab = button("Teach", () => screen.choose("object")))),
        (this.checking = block("pane", tools(false), (this.legend = block("legend")), (this.corrections = block("list")), (this.lost = block("list")))),
        (this.teaching = block(
          "pane",
          tools(true),
          element(
            "label",
            { className: "size" },
            "Brush",
            (this.size = element("input", { type: "range", min: 0, max: BRUSH_SIZES.length - 1, title: "[ and ]", oninput: () => screen.sizeBrush(this.size.valueAsNumber) })),
            (this.sizeText = element("span")),
          ),
          (this.verdict = element("div", { className: "verdict", role: "status" })),
          (this.instant = button("Save and apply to the batch", () => screen.save("instant"), { className: "primary" })),
          (this.careful = button("Train a careful one", () => screen.save("careful"))),
          block("quiet", "The careful one learns from the same strokes in the background. Try it if more strokes no longer help."),
          (this.painted = block("list")),
          (this.clear = button("Clear this image’s strokes", () => screen.takeBack(screen.marks.filter(isStroke)))),
        )),
        block("foot quiet", "Outlined by ", (this.segmenter = button("", () => screen.showSegmenters(), { className: "link", title: "All segmenters" }))),
      ),
      (this.hint = element("div", { className: "hint", role: "alert" })),
    );
    this.form.onkeydown = (event) => {
      event.stopPropagation(); // Streamlit cannot see that this is typing, and has keys of its own.
      if (event.key === "Escape") screen.answer(null);
    };
  }

  /** The menus of samples and images, which only change with the batch's listing. */
  showMenus() {
    const { listing, shown, sample } = this.screen;
    const samples = [...new Set(listing.images.flatMap((image) => image.samples))];
    this.samples.replaceChildren(new Option("All samples", ""), ...samples.map((name) => new Option(name, name)));
    this.samples.value = sample;
    this.images.replaceChildren(...shown.map(({ id, name, painted, refused }) => new Option(name + (refused ? " (not analysed)" : painted ? " (painted)" : ""), id)));
  }

  show() {
    const { screen } = this;
    const { stage, state, shown, marks, teaching, data } = screen;
    const index = shown.findIndex((image) => image.id === screen.image);
    this.images.value = screen.image;
    this.position.textContent = `${count(index + 1)} of ${count(shown.length)}`;
    this.previous.disabled = index <= 0;
    this.next.disabled = index >= shown.length - 1;
    this.outlines.ariaPressed = !stage.bare;
    this.undo.disabled = !screen.undoable.length;
    this.redo.disabled = !screen.undone.length;
    this.stage.ariaBusy = screen.busy;
    this.segmenter.textContent = data.segmenter;
    for (const [kind, one] of Object.entries(this.tools)) {
      one.ariaPressed = kind === stage.tool;
      one.hidden = !screen.offers(kind);
    }
    this.tools["leave field"].disabled = marks.some((mark) => mark.kind === "leave field");
    [this.checkTab.ariaPressed, this.teachTab.ariaPressed] = [!teaching, teaching];
    [this.checking.hidden, this.teaching.hidden, this.teachTab.hidden] = [teaching, !teaching, data.crops];
    this.notice.textContent = state?.waiting ? "Being analysed…" : state?.refusal ? `Not analysed: ${state.refusal}` : "";
    const moving = TOOLS[stage.tool].shape ? " Space + drag moves the image." : "";
    this.hint.textContent = screen.trouble || TOOLS[stage.tool].hint + moving;
    this.hint.classList.toggle("trouble", Boolean(screen.trouble));
    if (teaching) this.showTeaching();
    else this.showChecking();
  }

  /** Rows are left alone unless their words change: replacing one would swallow a click on it. */
  fill(list, key, make) {
    if (list.key !== (list.key = JSON.stringify(key))) list.replaceChildren(...make());
  }

  showChecking() {
    const { screen } = this;
    const { state, listing } = screen;
    const legend = state?.legend ?? [];
    this.fill(this.legend, [state?.counted, legend], () => [
      element("b", {}, Number.isInteger(state?.counted) ? `${count(state.counted)} counted in this image` : ""),
      ...legend.map(({ name, colour, objects }) =>
        block("line", swatch(colour, name === "not counted" ? "swatch dashed" : "swatch"), element("span", { className: "spacer" }, name), count(objects)),
      ),
    ]);
    const corrections = screen.marks.filter((mark) => !isStroke(mark));
    this.fill(this.corrections, corrections.map((mark) => mark.token), () =>
      this.titled("Your changes here", corrections.toReversed().map((mark) => {
        const words = TOOLS[mark.kind].done + (mark.text ? `: ${mark.text}` : "");
        const show = () => mark.points.length && screen.visit(screen.image, mark.points[mark.points.length >> 1]);
        return block("line", button(words, show, { className: "link spacer" }), button("×", () => screen.takeBack([mark]), { className: "link", ariaLabel: `Undo: ${words}`, title: "Undo this" }));
      })),
    );
    this.fill(this.lost, listing.lost, () => {
      const names = new Map(listing.images.map((image) => [image.id, image.name]));
      const row = ({ image, x, y, class_name }) => button(`${class_name} in ${names.get(image)}`, () => screen.visit(image, [x, y]), { className: "link" });
      return this.titled(`Labels that lost their object (${count(listing.lost.length)})`, listing.lost.map(row));
    });
  }

  showTeaching() {
    const { screen } = this;
    const { preview, state } = screen;
    this.size.value = BRUSH_SIZES.indexOf(2 * screen.stage.radius);
    this.sizeText.textContent = `${2 * screen.stage.radius} px`;
    const ready = Number.isInteger(preview?.objects);
    const before = state?.large ? "in the blue frame" : `here, against ${count(state?.legend.reduce((sum, row) => sum + row.objects, 0) ?? 0)} now`;
    this.verdict.textContent = ready ? `Your strokes find ${several(preview.objects, "object")} ${before}.` : (preview?.lack ?? "Learning…");
    this.instant.disabled = this.careful.disabled = !ready || screen.saving || screen.changes.waiting.length > 0;
    this.clear.hidden = !screen.marks.some(isStroke);
    const painted = screen.listing.images.filter((image) => image.painted);
    this.fill(this.painted, painted, () =>
      this.titled(`Strokes on ${several(painted.length, "image")}`, painted.map(({ id, name }) => button(name, () => screen.visit(id), { className: "link" }))),
    );
  }

  titled(title, rows) {
    return rows.length ? [element("b", {}, title), ...rows] : [];
  }

  /** Ask for a mark's reason or name; with no mark, stop asking. */
  ask(mark) {
    this.form.hidden = !mark;
    if (!mark) return this.screen.stage.canvas.focus({ preventScroll: true });
    this.question.textContent = TOOLS[mark.kind].question;
    const usual = mark.kind === "sample" ? [] : REASONS;
    this.suggestions.replaceChildren(...usual.map((reason) => button(reason, () => this.screen.answer(reason))));
    this.answer.value = "";
    this.answer.focus({ preventScroll: true });
  }

  /** Tell of an object beside the pointer, on the side where there is room. */
  showTip(facts, spot) {
    this.tip.hidden = !facts;
    if (!facts) return;
    const scale = this.screen.state.um_per_px;
    const [unit, size] = [scale ? "µm" : "px", (value, power = 1) => count(Number((value * (scale ?? 1) ** power).toPrecision(3)))];
    const source = facts.labelled ? " (labelled)" : facts.probability ? ` (${Math.round(100 * facts.probability)}% sure)` : "";
    this.tip.replaceChildren(
      element("b", {}, `Object ${facts.id} · ${facts.class_name}${source}`),
      ...[
        facts.area_px && `${size(facts.length_px)} × ${size(facts.width_px)} ${unit}, area ${size(facts.area_px, 2)} ${unit}${scale ? "²" : ""}`,
        facts.exclusion && `Not counted, ${facts.exclusion}`,
        facts.region && `In the sample ${facts.region}`,
      ].filter(Boolean).map((line) => block("", line)),
    );
    const { frame } = this.screen.stage;
    const beside = (axis, length) => `${Math.max(spot[axis] + (spot[axis] + length + 24 > frame[axis] ? -length - 18 : 18), 0)}px`;
    Object.assign(this.tip.style, { left: beside(0, this.tip.offsetWidth), top: beside(1, this.tip.offsetHeight) });
  }
}

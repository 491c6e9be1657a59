// Outlined fields, one after the other, on which a click marks an object that has no outline.

class Misses {
  number = 0;

  update({ fields }) {
    this.fields = fields;
    this.points ??= fields.map(() => []);
    this.draw();
  }

  draw() {
    const field = this.fields[this.number];
    const last = this.number >= this.fields.length - 1;
    const points = this.points[this.number] ?? [];
    const onwards = () => (last ? this.tell("done", { points: this.points }) : (this.number++, this.draw()));
    const words = points.length ? `${points.length} missed` : "None missed";
    this.root.replaceChildren(
      element("div", { className: "row" },
        element("button", { className: "primary", onclick: onwards }, `${words}: ${last ? "start labelling" : "next field"}`),
        element("span", { className: "quiet" }, `Field ${this.number + 1} of ${this.fields.length}. Click a mark to take it back.`)),
      ...(field ? [this.picture(field, points)] : []));
  }

  picture({ image, version, box: [top, left, bottom, right] }, points) {
    const picture = element("img", { src: `api/images/${image}/searched?v=${version}`, alt: "An outlined field", draggable: false });
    picture.onclick = (event) => {
      points.push([
        left + (event.offsetX / picture.width) * (right - left),
        top + (event.offsetY / picture.height) * (bottom - top),
      ]);
      this.draw();
    };
    const marks = points.map(([x, y], number) => element("span", {
      className: "mark",
      style: `left: ${(100 * (x - left)) / (right - left)}%; top: ${(100 * (y - top)) / (bottom - top)}%`,
      onclick: () => (points.splice(number, 1), this.draw()),
    }));
    return element("div", { className: "field" }, picture, ...marks);
  }
}

export default mounted(Misses);

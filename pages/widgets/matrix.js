// A confusion matrix whose cells can be clicked. A cell's shade is its share of its row.

class Matrix {
  update({ classes, counts }) {
    const cell = (row, column) => {
      const share = counts[row][column] / Math.max(1, counts[row].reduce((sum, one) => sum + one));
      const button = element("button", {
        className: row === column ? "right" : "wrong",
        style: `--share: ${share}`,
        disabled: !counts[row][column],
        ariaLabel: `Labelled ${classes[row]}, called ${classes[column]}`,
        onclick: () => {
          for (const other of this.root.querySelectorAll("button")) other.ariaPressed = other === button;
          this.tell("cell", [row, column]);
        },
      }, count(counts[row][column]));
      return element("td", {}, button);
    };
    const signature = JSON.stringify([classes, counts]);
    if (signature === this.drawn) return;
    this.drawn = signature;
    const heads = classes.map((name) => element("th", { scope: "col" }, name));
    this.root.replaceChildren(element("table", {},
      element("tr", {}, element("td", { className: "quiet" }, "Label ↓  Model →"), ...heads),
      ...classes.map((name, row) =>
        element("tr", {}, element("th", { scope: "row" }, name), ...classes.map((_, column) => cell(row, column))))));
  }
}

export default mounted(Matrix);

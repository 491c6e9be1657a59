// The tools, by the kind of mark that each makes. `shape` is what the pointer draws with it.

const TOOLS = {
  look: { title: "Look", key: "v", wide: true, hint: "Point at an object to read about it. Drag to move, scroll to zoom." },
  remove: { title: "Remove", key: "x", shape: "line", done: "Removed", hint: "Click an object to remove it, or drag across several." },
  add: { title: "Add", key: "a", shape: "loop", done: "Added", hint: "Draw round a missed object, or round a badly outlined one." },
  split: { title: "Split", key: "s", shape: "line", done: "Split", hint: "Draw a line across an object, where it should come apart." },
  merge: { title: "Merge", key: "m", shape: "line", done: "Merged", hint: "Draw a line from one object into another." },
  "leave region": {
    title: "Leave out a region", shape: "loop", colour: "#f5f5f5", done: "Region left out", wide: true, key: "l",
    question: "Why is this region left out?", hint: "Draw round what must not be counted, such as a bubble or a fold.",
  },
  sample: {
    title: "Make a region a sample", shape: "loop", colour: "#3ddc97", done: "Sample", wide: true, key: "n",
    question: "What is this sample called?", hint: "Draw round a sample of its own, such as one section on a slide.",
  },
  "leave field": { title: "Leave out this field", done: "Field left out", wide: true, question: "Why is this field left out?" },
  object: { title: "Object", key: "1", shape: "brush", colour: "#ffb000", hint: "Paint inside a few objects: bright and dim, large and small." },
  background: { title: "Background", key: "2", shape: "brush", colour: "#648fff", hint: "Paint background near objects and far from them, and over false outlines." },
  boundary: { title: "Boundary", key: "3", shape: "brush", colour: "#dc267f", hint: "With a thin brush, paint the line where two objects touch." },
  erase: { title: "Eraser", key: "e", shape: "brush", hint: "Rub out strokes." },
};
const REASONS = ["Out of focus", "Air bubble", "Fold or tear", "Dirt", "Too crowded", "Poor staining"];

const isStroke = (mark) => TOOLS[mark.kind].shape === "brush";

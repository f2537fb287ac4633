// <pattern-painter>: an 80×32 grid over an embryo, kept in hidden inputs as packed bits.
const WIDTH = 80;
const HEIGHT = 32;
const COLOURS = [[0, 0, 0, 0], [0, 90, 190, 170], [230, 97, 1, 150]]; // blank, here, not here
const STAGE_FILTERS = ["stage", "stage_range", "min_score", "max_score"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function pack(cells, brush) {
  if (!cells.includes(brush)) return "";
  const bytes = new Uint8Array(cells.length / 8);
  cells.forEach((cell, index) => (bytes[index >> 3] |= (cell === brush) << (7 - (index & 7))));
  return btoa(String.fromCharCode(...bytes)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function unpack(text, cells, brush) {
  if (!/^[\w-]{427}$/.test(text)) return; // empty, or damaged, which the page reports
  const bytes = atob(text.replaceAll("-", "+").replaceAll("_", "/"));
  for (const index of cells.keys()) {
    if ((bytes.charCodeAt(index >> 3) >> (7 - (index & 7))) & 1) cells[index] = brush;
  }
}

// A search replaces the painter. One that comes back with the same drawing can still undo it.
let latest = {};

class PatternPainter extends HTMLElement {
  cells = new Uint8Array(WIDTH * HEIGHT);
  past = [];
  brush = 1;
  at = [WIDTH / 2, HEIGHT / 2];

  connectedCallback() {
    this.canvas = this.querySelector("canvas");
    this.inputs = [...this.querySelectorAll("input[type=hidden]")];
    this.inputs.forEach((input, index) => unpack(input.value, this.cells, index + 1));
    if (latest.drawing === this.drawing()) this.past = latest.past;
    this.canvas.onpointerdown = (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      this.remember();
      this.at = this.place(event);
      this.strokeTo(this.at);
    };
    this.canvas.onpointermove = (event) => {
      if (this.canvas.hasPointerCapture(event.pointerId)) this.strokeTo(this.place(event));
    };
    this.canvas.onfocus = this.canvas.onblur = () => this.show();
    this.onkeydown = (event) => this.press(event);
    this.onclick = ({ target }) => this.use(target);
    const stage = this.closest("form").own_stage;
    if (stage?.selectedOptions) {
      stage.onchange = () => {
        this.querySelector("img").src = stage.selectedOptions[0].dataset.picture;
        for (const name of STAGE_FILTERS) stage.form.elements[name]?.remove(); // they were for the last stage
      };
    }
    this.show();
  }

  drawing() {
    return this.inputs.map((input) => input.value).join();
  }

  place({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return [((clientX - box.left) / box.width) * WIDTH, ((clientY - box.top) / box.height) * HEIGHT];
  }

  // Visit the cells under the brush at a point.
  under([x, y], visit) {
    const radius = Number(this.querySelector("input[type=range]").value);
    for (const index of this.cells.keys()) {
      if (Math.hypot((index % WIDTH) + 0.5 - x, Math.floor(index / WIDTH) + 0.5 - y) <= radius) visit(index);
    }
  }

  strokeTo([x, y]) {
    const [fromX, fromY] = this.at;
    const steps = Math.ceil(Math.hypot(x - fromX, y - fromY)) || 1;
    for (let step = 1; step <= steps; step++) {
      const point = [fromX + ((x - fromX) * step) / steps, fromY + ((y - fromY) * step) / steps];
      this.under(point, (index) => (this.cells[index] = this.brush));
    }
    this.at = [x, y];
    this.show();
  }

  remember() {
    this.past.push(this.cells.slice());
  }

  undo() {
    this.cells = this.past.pop() ?? this.cells;
  }

  use(button) {
    if ("brush" in button.dataset) {
      this.brush = Number(button.dataset.brush);
      this.querySelectorAll("[data-brush]").forEach((other) => other.setAttribute("aria-pressed", other === button));
    } else if ("undo" in button.dataset) {
      this.undo();
    } else if ("clear" in button.dataset) {
      this.remember();
      this.cells.fill(0);
    }
    this.show();
  }

  press(event) {
    const onCanvas = event.target === this.canvas;
    if ((event.ctrlKey || event.metaKey) && event.key === "z") {
      this.undo();
    } else if (onCanvas && event.key in ARROWS) {
      const moved = (limit, axis) => Math.min(Math.max(this.at[axis] + 2 * ARROWS[event.key][axis], 0), limit);
      this.at = [WIDTH, HEIGHT].map(moved);
    } else if (onCanvas && event.key === " ") {
      this.remember();
      this.strokeTo(this.at);
    } else {
      return;
    }
    event.preventDefault();
    this.show();
  }

  show() {
    const picture = new ImageData(WIDTH, HEIGHT);
    this.cells.forEach((cell, index) => picture.data.set(COLOURS[cell], index * 4));
    if (this.canvas.matches(":focus-visible")) this.under(this.at, (index) => (picture.data[index * 4 + 3] += 70));
    this.canvas.getContext("2d").putImageData(picture, 0, 0);
    this.inputs.forEach((input, index) => (input.value = pack(this.cells, index + 1)));
    latest = { drawing: this.drawing(), past: this.past };
  }
}

// A change of filters searches with the drawing as it is now, and not as it was last searched.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  const painter = document.querySelector(".painting pattern-painter");
  if (!painter || !detail.boosted || !detail.elt.closest("#results")) return;
  const address = new URL(detail.path, location.href);
  for (const { name, value } of [...painter.inputs, painter.closest("form").own_stage]) {
    if (detail.elt.matches("form")) detail.formData.set(name, value);
    else address.searchParams.set(name, value);
  }
  detail.path = address.pathname + address.search;
});

customElements.define("pattern-painter", PatternPainter);

// A small SVG chart: axes with round ticks, and the few kinds of marks that the page needs.

const [WIDTH, HEIGHT] = [480, 380];
const [LEFT, RIGHT, TOP, BOTTOM] = [52, WIDTH - 14, 10, HEIGHT - 42];

function add(parent, tag, attributes, text = "") {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function ticks([low, high]) {
  const rough = (high - low) / 7;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
}

export function short(value) {
  const rounded = Number(value.toPrecision(3));
  return Math.abs(rounded) >= 1e4 ? rounded.toExponential() : String(rounded);
}

export class Chart {
  constructor(svg, xRange, yRange, xName) {
    this.x = (x) => LEFT + ((RIGHT - LEFT) * (x - xRange[0])) / (xRange[1] - xRange[0]);
    this.y = (y) => BOTTOM + ((TOP - BOTTOM) * (y - yRange[0])) / (yRange[1] - yRange[0]);
    svg.replaceChildren();
    svg.setAttribute("viewBox", `0 0 ${WIDTH} ${HEIGHT}`);
    for (const x of ticks(xRange)) {
      add(svg, "path", { class: "grid", d: `M${this.x(x)},${TOP}V${BOTTOM}` });
      add(svg, "text", { x: this.x(x), y: BOTTOM + 18 }, short(x));
    }
    for (const y of ticks(yRange)) {
      add(svg, "path", { class: "grid", d: `M${LEFT},${this.y(y)}H${RIGHT}` });
      add(svg, "text", { class: "beside", x: LEFT - 7, y: this.y(y) }, short(y));
    }
    add(svg, "text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 5 }, xName);
    const box = { x: LEFT - 4, y: TOP, width: RIGHT - LEFT + 8, height: BOTTOM - TOP + 4 };
    this.data = add(svg, "svg", { class: "data", ...box, viewBox: Object.values(box).join(" ") });
    this.notes = 0;
  }

  path(look, xs, ys) {
    add(this.data, "path", { class: look, d: "M" + xs.map((x, k) => `${this.x(x)},${this.y(ys[k])}`).join("L") });
  }

  dots(colour, xs, ys, errors) {
    xs.forEach((x, k) => {
      this.path(`bar ${colour}`, [x, x], [ys[k] - errors[k], ys[k] + errors[k]]);
      add(this.data, "circle", { class: `dot ${colour}`, cx: this.x(x), cy: this.y(ys[k]), r: 2.6 });
    });
  }

  histogram(colour, edges, heights) {
    const twice = (values) => values.flatMap((value) => [value, value]);
    this.path(`histogram ${colour}`, twice(edges), [0, ...twice(heights), 0]);
  }

  atom(x, text) {
    add(this.data, "path", { class: "atom", d: `M${this.x(x)},${TOP}V${BOTTOM}` });
    add(this.data, "text", { class: "note", x: LEFT + 6, y: TOP + 16 * ++this.notes }, text);
  }
}

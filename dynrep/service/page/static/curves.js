// A chart of quantities against time or, at a single time, against the setting that varies.

import { axis, colour, dash, draw, ink, plain } from "./plotting.js";
import { ERRORS, entries, isSimulated, number, short } from "./quantities.js";

// Among several scenarios, which take the colours, these tell the first, second and third quantity apart.
const WEIGHTS = [
  { width: 2.6, opacity: 1, symbol: "circle" },
  { width: 1.1, opacity: 1, symbol: "circle-open" },
  { width: 5, opacity: 0.3, symbol: "circle" },
];
const MOST_ENTRIES = 64; // of a matrix, which is otherwise too slow to draw; then only its diagonal is shown
const MOST_IN_LEGEND = 12;
const LEAST_SHOWN = 1e-12; // of the largest value, on a logarithmic axis; below it is only rounding

export function drawCurves(chart, plan, runs, names, log) {
  const labels = [...new Set(plan.cases.map(({ label }) => label))];
  const lines = runs.flatMap((results) => linesOf(plan, results, names, labels));
  const curves = runs.flat().flatMap(({ curve }) => curve ?? []);
  const errors = names.every((name) => ERRORS.includes(name));
  const [xs, ys] = [plan.against ? plan.cases.map(({ at }) => at) : plan.times, lines.flatMap(({ y }) => y)];
  const relative = errors && curves.some(({ metric }) => metric !== "sign");
  const network = curves.some(({ scenario }) => scenario.hidden);
  const logX = suitsLogarithm(xs) && (log?.includes("x") ?? spansDecades(xs));
  const logY = suitsLogarithm(ys) && (log?.includes("y") ?? (relative && (network || spansDecades(ys))));
  const metrics = [...new Set(curves.map(({ metric }) => (["sign", "square"].includes(metric) ? `${metric} error` : metric)))];
  const floor = { autorangeoptions: { clipmin: LEAST_SHOWN * Math.max(...ys.filter(Number.isFinite)) } };
  const span = plan.against || logX || xs.includes("inf") ? {} : { range: [xs[0], xs.at(-1) * 1.01] };
  const layout = {
    xaxis: axis(plan.against ? plain(plan.against) : "t, updates per weight", { ...scale(logX), ...span }),
    yaxis: axis(errors ? plain(metrics.join(", ")) : names.join(", "), { ...scale(logY), ...(logY && floor) }),
    annotations: plan.against || labels.length > 1 ? [] : lines.flatMap((line) => minimum(line, logX, logY)),
    shapes: lines.flatMap(levels),
  };
  const named = new Set();
  const traces = lines.flatMap((line) => {
    const first = !named.has(line.name) && named.size < MOST_IN_LEGEND && Boolean(named.add(line.name));
    return tracesOf(line, first, logY);
  });
  return draw(chart, traces, layout, JSON.stringify([plan.cases, plan.times, names, logX, logY]));
}

// Without a type, plotly.js takes typed text, such as the names of rules, as categories.
const scale = (logarithmic) => (logarithmic ? { type: "log", minorloglabels: "complete" } : {});

// Negative values would vanish from the chart. The same choices are made for the command line's plots.
const suitsLogarithm = (values) => values.some((value) => value > 0) && !values.some((value) => value < -1e-6);

function spansDecades(values) {
  const finite = values.filter(Number.isFinite);
  return finite.length > 1 && Math.min(...finite) > 0 && 100 * Math.min(...finite) <= Math.max(...finite);
}

// A line for each label, quantity and entry. Against a setting, it joins the points of several results.
function linesOf(plan, results, names, labels) {
  const lines = new Map();
  for (const [index, result] of results.entries()) {
    const { label, at } = plan.cases[index];
    for (const [place, part] of partsOf(result.curve, names).entries()) {
      const name = [labels.length > 1 && plain(label), part.symbol].filter(Boolean).join(": ");
      const weight = WEIGHTS[labels.length > 1 ? names.indexOf(part.quantity) % WEIGHTS.length : 0];
      const tint = labels.length > 1 ? labels.indexOf(label) : ERRORS.includes(part.quantity) ? ERRORS.indexOf(part.quantity) : place;
      const simulated = isSimulated(result.curve);
      if (!lines.has(name)) lines.set(name, { name, quantity: part.quantity, simulated, tint, weight, x: [], y: [], error: [] });
      const line = Object.assign(lines.get(name), { dash: dash(result) });
      line.x.push(...(plan.against ? [at] : result.curve.t));
      line.y.push(...part.values);
      line.error.push(...part.errors);
    }
  }
  return [...lines.values()];
}

function partsOf(curve, names) {
  return (curve ? names : []).filter((name) => curve[name]).flatMap((quantity) => {
    const errors = entries(curve[`${quantity}_err`]);
    const parts = entries(curve[quantity]).map(({ indices, values }, k) => {
      const symbol = `${quantity[0]}<sub>${quantity.slice(1)}${indices.join(",")}</sub>`;
      return { quantity, symbol, indices, values, errors: errors[k].values.map((error) => error || 0) };
    });
    return parts.filter(({ indices: [i, j] }) => parts.length <= MOST_ENTRIES || i === j);
  });
}

function tracesOf({ name, simulated, tint, weight, dash, ...line }, inLegend, logY) {
  const order = [...line.x.keys()].filter((k) => line.x[k] !== "inf").sort((j, k) => line.x[j] - line.x[k] || 0);
  const [x, y, error] = [line.x, line.y, line.error].map((values) => order.map((k) => values[k]));
  const color = colour(tint, weight.opacity);
  const shared = { x, y, name, legendgroup: name, showlegend: inLegend, customdata: error };
  const hovertemplate = `%{y:.4~g} ± %{customdata:.2~g}<extra>${name}${simulated ? ", simulated" : ""}</extra>`;
  if (simulated) {
    const bars = { array: error, color, thickness: 1, width: 0 };
    return [{ ...shared, hovertemplate, mode: "markers", marker: { color, size: 6, symbol: weight.symbol }, error_y: bars }];
  }
  // On a logarithmic axis, a band that reaches 0 is drawn down to a tenth of the value.
  const lower = y.map((value, k) => (logY ? Math.max(value - error[k], value / 10) : value - error[k]));
  const band = { x: [...x, ...x.toReversed()], y: [...y.map((value, k) => value + error[k]), ...lower.reverse()] };
  return [
    { ...band, mode: "none", fill: "toself", fillcolor: colour(tint, 0.15), legendgroup: name, showlegend: false, hoverinfo: "skip" },
    { ...shared, hovertemplate, mode: x.length > 1 ? "lines" : "markers", line: { color, dash, width: weight.width } },
  ];
}

// A value at infinity is a dotted level.
function levels({ x, y, tint }) {
  const line = { color: colour(tint), dash: "dot", width: 1.2 };
  return y.filter((_, k) => x[k] === "inf").map((level) => ({ type: "line", xref: "paper", x0: 0, x1: 1, y0: level, y1: level, line }));
}

// The best time to stop, where Eg falls and then rises by more than its numerical error.
function minimum({ quantity, simulated, x, y, error }, logX, logY) {
  const k = y.indexOf(Math.min(...y));
  const above = (end) => y.at(end) - error.at(end) > y[k] + error[k];
  if (quantity !== "Eg" || simulated || !above(0) || !above(-1)) return [];
  const place = (value, logarithmic) => (logarithmic ? Math.log10(value) : value);
  const text = `least E<sub>g</sub>: ${short(y[k], 4)} near t = ${short(number(x[k]))}`;
  const early = k < x.length / 2;
  return [{ x: place(x[k], logX), y: place(y[k], logY), text, ax: 0, ay: 24, xanchor: early ? "left" : "right", arrowcolor: ink(), arrowwidth: 1, arrowhead: 2 }];
}

// A chart of quantities against time or, at a single time, against the setting that varies.

import { WEIGHTS, labelsOf, linesOf, symbolOf } from "./lines.js";
import { axis, colour, draw, ink, plain } from "./plotting.js";
import { ERRORS, number, short } from "./quantities.js";
import { scale, spansDecades } from "./scales.js";

const MOST_IN_LEGEND = 16;

export function drawCurves(chart, plan, runs, names, log) {
  const lines = runs.flatMap((results) => linesOf(plan, results, names));
  const curves = runs.flat().flatMap(({ curve }) => curve ?? []);
  const several = labelsOf(plan).length > 1;
  const xaxis = horizontalAxis(plan, log);
  const yaxis = verticalAxis(lines, curves, names, log);
  const groups = lines.map(({ group }) => group);
  const traces = lines.flatMap((line, k) => tracesOf(line, groups.indexOf(line.group) === k, yaxis));
  const layout = {
    xaxis,
    yaxis,
    showlegend: new Set(groups).size <= MOST_IN_LEGEND,
    annotations: plan.against || several ? [] : lines.flatMap((line) => minimum(line, xaxis, yaxis)),
    shapes: lines.flatMap(levels),
  };
  const revision = JSON.stringify([plan.cases, plan.times, names, xaxis.type, yaxis.type]);
  return draw(
    chart,
    [...traces, ...(several && names.length > 1 ? names.map(weightKey) : [])],
    layout,
    revision,
  );
}

function horizontalAxis({ against, cases, times }, log) {
  const values = against ? cases.map(({ at }) => at) : times;
  const scaling = scale(values, log?.includes("x") ?? spansDecades(values));
  if (against) return axis(plain(against), scaling);
  // All the times are shown, also where the curves end early.
  const whole = scaling.type || times.includes("inf") ? {} : { range: [times[0], 1.01 * times.at(-1)] };
  return axis("t, updates per weight", { ...scaling, ...whole });
}

function verticalAxis(lines, curves, names, log) {
  const values = lines.flatMap(({ y }) => y);
  const errors = names.every((name) => ERRORS.includes(name));
  const relative = errors && curves.some(({ metric }) => metric !== "sign");
  const wide = curves.some(({ scenario }) => scenario.hidden) || spansDecades(values);
  const metrics = curves.map(({ metric }) =>
    ["sign", "square"].includes(metric) ? `${metric} error` : metric,
  );
  return axis(
    plain([...new Set(errors ? metrics : names)].join(", ")),
    scale(values, log?.includes("y") ?? (relative && wide)),
  );
}

function tracesOf({ name, group, simulated, tint, weight, dash, ...line }, showlegend, yaxis) {
  const order = [...line.x.keys()]
    .filter((k) => line.x[k] !== "inf")
    .sort((j, k) => line.x[j] - line.x[k] || 0);
  const [x, y, error] = [line.x, line.y, line.error].map((values) => order.map((k) => values[k]));
  const color = colour(tint, weight.opacity);
  const hovertemplate = `%{y:.4~g} ± %{customdata:.2~g}<extra>%{meta}${simulated ? ", simulated" : ""}</extra>`;
  const shared = {
    x,
    y,
    name: group,
    meta: name,
    legendgroup: group,
    showlegend,
    customdata: error,
    hovertemplate,
  };
  if (simulated) {
    const bars = { array: error, color, thickness: 1, width: 0 };
    return [{ ...shared, mode: "markers", marker: { color, size: 6, symbol: weight.symbol }, error_y: bars }];
  }
  const joined = x.length > 1 && x.every(Number.isFinite); // nothing lies between two rules
  const tick = { symbol: "line-ew", size: 16, line: { color, width: weight.width } }; // unlike a simulation's
  // On a logarithmic axis, a band that reaches 0 is drawn down to a tenth of the value.
  const lower = y.map((value, k) => Math.max(value - error[k], yaxis.type ? value / 10 : -Infinity));
  const upper = y.map((value, k) => value + error[k]);
  const band = {
    x: [...x, ...x.toReversed()],
    y: [...upper, ...lower.reverse()],
    fill: "toself",
    fillcolor: colour(tint, 0.15),
  };
  return [
    { ...band, visible: joined, mode: "none", legendgroup: group, showlegend: false, hoverinfo: "skip" },
    {
      ...shared,
      mode: joined ? "lines" : "markers",
      line: { color, dash, width: weight.width },
      marker: tick,
    },
  ];
}

// An entry of the legend that says which weight of line stands for a quantity.
function weightKey(quantity, index) {
  const { width, opacity } = WEIGHTS[index % WEIGHTS.length];
  return {
    x: [null],
    y: [null],
    name: symbolOf(quantity),
    mode: "lines",
    opacity,
    line: { color: ink(), width },
  };
}

// A value at infinity is a dotted level.
function levels({ name, x, y, tint }) {
  const line = { color: colour(tint), dash: "dot", width: 1.2 };
  return y
    .filter((_, k) => x[k] === "inf")
    .map((level) => ({
      type: "line",
      xref: "paper",
      x0: 0,
      x1: 1,
      y0: level,
      y1: level,
      line,
      label: {
        text: `${name} at ∞: ${short(level, 4)}`,
        textposition: "end",
        yanchor: "bottom",
        font: { size: 11 },
      },
    }));
}

// The best time to stop, where Eg falls and then rises by more than its numerical error.
function minimum({ quantity, simulated, x, y, error }, xaxis, yaxis) {
  const k = y.indexOf(Math.min(...y));
  const above = (end) => y.at(end) - error.at(end) > y[k] + error[k];
  if (quantity !== "Eg" || simulated || !above(0) || !above(-1)) return [];
  const place = (value, { type }) => (type === "log" ? Math.log10(value) : value);
  const text = `least ${symbolOf("Eg")}: ${short(y[k], 4)} near t = ${short(number(x[k]))}`;
  const arrow = { ax: 0, ay: 24, arrowcolor: ink(), arrowwidth: 1, arrowhead: 2 };
  return [
    {
      x: place(x[k], xaxis),
      y: place(y[k], yaxis),
      text,
      xanchor: k < x.length / 2 ? "left" : "right",
      ...arrow,
    },
  ];
}

// Whether an axis is logarithmic. The command line's plots choose in the same way.

const LEAST_SHOWN = 1e-12; // of the largest value, on a logarithmic axis; below it is only rounding
const ROUNDING = 1e-6; // of the largest value: a smaller negative one is a simulation's 0
const MOST_TICKS = 8;

const largest = (values) => values.filter(Number.isFinite).reduce((a, b) => Math.max(a, b), -Infinity);
const least = (values) => values.filter(Number.isFinite).reduce((a, b) => Math.min(a, b), Infinity);

export const spansDecades = (values) => least(values) > 0 && 100 * least(values) <= largest(values);

// Settings for an axis. Without a type, plotly.js takes text, such as the names of rules, as categories.
export function scale(values, logarithmic) {
  const top = largest(values);
  if (!logarithmic || !(top > 0) || least(values) < -ROUNDING * top) return {}; // negative values would vanish
  const bottom = Math.max(least(values.filter((value) => value > 0)), LEAST_SHOWN * top);
  const decades = Math.log10(top / bottom);
  // Labels at 1, 2 and 5 suit a decade or two. Within less than one, plotly.js's own are evenly spaced.
  const few = { minorloglabels: "complete", tickformat: "~g", ...(decades > 0.7 && { dtick: "D2" }) };
  const ticks = decades < 2 ? few : { dtick: Math.ceil(decades / MOST_TICKS) };
  return { type: "log", autorangeoptions: { clipmin: bottom / 3 }, ...ticks };
}

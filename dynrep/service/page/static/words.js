// What the page says about its results, in plain words.

import { ERRORS, number, runaway, short } from "./quantities.js";

const BUSY = "The service is busy with other requests. The page keeps trying…";
const SLOW = "Computing… The first job of its kind also compiles the solver, which can take a minute.";
const MISSED_TOL = /out of reach/; // the solver's own note, which `accuracy` puts plainly

const distinct = (lines) => [...new Set(lines.filter(Boolean))];
const drawable = (run) =>
  run.current.filter(({ curve }) => curve && (curve.t.length > 1 || run.plan.against));

export function theoryStatus(run) {
  if (run.busy) return BUSY;
  const results = drawable(run);
  const { working } = run;
  if (!results.length) return !working ? "" : run.slow ? SLOW : "Computing…";
  const curves = results.map(({ curve }) => curve);
  const methods = distinct(curves.map(({ method }) => method)).join(", ");
  const notes = distinct(curves.flatMap(({ notes }) => notes)).filter((note) => !MISSED_TOL.test(note));
  const said = [...run.plan.notes, ...notes].map((note) => `Note: ${note}.`);
  if (results.some(({ rough }) => rough)) {
    return [`Approximate preview (${methods}).`, offBy(curves), working ? "Refining…" : "", ...said].join(
      " ",
    );
  }
  return [accuracy(curves, methods), working ? "Computing…" : "", ...said].join(" ");
}

function accuracy(curves, methods) {
  if (!curves.every(({ exact }) => exact))
    return `Approximate theory (${methods}). A simulation shows how far off it is.`;
  if (!curves.some(({ notes }) => notes.some((note) => MISSED_TOL.test(note)))) {
    return `Exact theory (${methods}), with a numerical error of at most ${short(Math.max(worst(curves).size, 1e-9), 2)}.`;
  }
  return `This case is hard for the solver (${methods}). ${offBy(curves)} The shading shows where.`;
}

function worst(curves) {
  const all = curves.flatMap((curve) =>
    ERRORS.flatMap((name) =>
      curve.t.map((t, k) => ({ name, t, size: number(curve[`${name}_err`][k]) || 0 })),
    ),
  );
  return all.reduce((a, b) => (b.size > a.size ? b : a));
}

function offBy(curves) {
  const { name, t, size } = worst(curves);
  return size
    ? `The curves may be off by up to ${short(size, 2)} (${name} at t = ${t === "inf" ? "∞" : short(t)}).`
    : "";
}

export function simulationStatus(run) {
  if (run.busy) return `Simulation: ${BUSY}`;
  if (run.working) return "Simulating…";
  const settings = drawable(run)[0]?.curve.settings;
  return settings ? `Markers: the mean of ${settings.runs} simulations at N = ${settings.n}.` : "";
}

// What went wrong, a line for each. A line that holds for only some cases names the first of them.
export function problems(run) {
  if (run.state === "unreachable") return [run.failure];
  const lines = run.current.map(problem);
  return distinct(lines).map((line) => {
    const { label, at } = run.plan.cases[lines.indexOf(line)];
    const name = distinct([label, run.plan.against && `${run.plan.against} = ${at}`]).join(", ");
    return lines.every((other) => other === line) ? line : `${name}: ${line}`;
  });
}

function problem({ curve, error, divergedAt, rough }) {
  const advice = "Lower η, or check the rule.";
  if (divergedAt !== undefined) {
    const drawn =
      curve?.t.length > 1 ? "The curves end there" : "That is too early for any curve to be drawn";
    return `The weights grow without bound, and overflow ${rough ? "at roughly" : "near"} t = ${short(divergedAt, 2)}. ${drawn}. ${advice}`;
  }
  const growth = curve && runaway(curve);
  if (error || !growth) return error;
  const rise = `Q rises from ${short(growth.from, 2)} to ${short(growth.to, 2)} by t = ${short(growth.t)}`;
  return `The weights grow without bound: ${rise}. ${advice}`;
}

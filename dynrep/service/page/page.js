// Reads the controls, asks the service, and draws. Typed text only ever reaches the page as textContent.

import { Chart, short } from "./chart.js";

const SLIDERS = ["alpha", "eta", "gamma", "output_noise", "weight_noise"];
const POINTS = 41;
const SIMULATION = { n: 4000, runs: 8 };
const QUICK_METHOD = "large-alpha";
const PAUSE_MS = { quick: 30, typing: 400, exact: 150 };

const element = (id) => document.getElementById(id);
const shown = { theory: null, simulation: null };
let current = new AbortController();

function readScenario() {
  const learning = element("learning").value;
  return {
    rule: element("rule").value.trim(),
    ...Object.fromEntries(SLIDERS.map((name) => [name, element(name).valueAsNumber])),
    ...(learning === "batch" ? { mode: "batch" } : { order: learning }),
  };
}

function command() {
  const simulated = element("simulate").checked;
  const settings = { ...readScenario(), t_max: element("t_max").value, points: POINTS, ...(simulated && SIMULATION) };
  const quoted = (value) => (/^[\w.]+$/.test(value) ? value : `'${String(value).replaceAll("'", "'\\''")}'`);
  const options = Object.entries(settings)
    .filter(([, value]) => value !== 0)
    .map(([name, value]) => `--${name.replace("_", "-")} ${quoted(value)}`);
  return ["dynrep", simulated ? "compare" : "curve", ...options, "--plot curves.png"].join(" ");
}

// Resolves to {result, error}. A run that diverges has both: the result is its finite part.
async function ask(settings, signal) {
  const body = { scenario: readScenario(), t_max: element("t_max").value, points: POINTS, joint: false, ...settings };
  const headers = { "Content-Type": "application/json" };
  const response = await fetch("v1/fields", { method: "POST", headers, body: JSON.stringify(body), signal });
  const answer = await response.json();
  signal.throwIfAborted();
  return { result: (answer.partial ?? answer).fields?.[0] ?? null, error: answer.detail };
}

async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}

function report(state, status, error) {
  document.body.dataset.theory = state;
  element("status").textContent = status;
  element("error").textContent = error ?? "";
  element("error").hidden = !error;
}

async function askTheory(signal) {
  const quick = await ask({ method: QUICK_METHOD }, signal);
  if (quick.result) {
    shown.theory = quick.result;
    report("approximate", `Approximate (${QUICK_METHOD}). The exact curve is on its way…`);
    draw();
  }
  await pause(PAUSE_MS.exact, signal);
  const { result, error } = await ask({ method: "auto" }, signal);
  shown.theory = result ?? quick.result;
  if (shown.theory) {
    const { exact, method, notes } = shown.theory.curve;
    const status = [`${exact ? "Exact" : "Approximate"} (${method})`, ...notes].join(". ") + ".";
    report(exact ? "exact" : "approximate", status, error);
  } else {
    report("none", "", error);
  }
  draw();
}

async function askSimulation(signal) {
  const status = element("status");
  const theory = status.textContent;
  status.textContent = `${theory} Simulating…`;
  const { result, error } = await ask({ method: "simulation", ...SIMULATION }, signal);
  shown.simulation = result;
  const about = result ? ` Dots and bars: ${SIMULATION.runs} simulations at N = ${SIMULATION.n}.` : "";
  report(document.body.dataset.theory, theory + about, error ?? element("error").textContent);
  draw();
}

async function update(event) {
  current.abort();
  current = new AbortController();
  const { signal } = current;
  for (const output of document.querySelectorAll("output[for]")) output.value = element(output.htmlFor).value;
  element("command").textContent = command();
  element("copy").textContent = "Copy";
  shown.simulation = null;
  report("stale", "Computing…");
  try {
    await pause(event?.target.id === "rule" ? PAUSE_MS.typing : PAUSE_MS.quick, signal);
    await askTheory(signal);
    if (element("simulate").checked) await askSimulation(signal);
  } catch (error) {
    if (!signal.aborted) report("stale", "", `The service did not answer: ${error.message}`);
  }
}

function draw() {
  const results = [shown.theory, shown.simulation].filter(Boolean);
  const lastTime = element("t_max").valueAsNumber;
  const moment = element("moment").valueAsNumber;
  element("time").value = short((lastTime * moment) / (POINTS - 1));
  drawErrors(results.map((result) => result.curve), lastTime);
  drawFields(results.filter((result) => moment < result.curve.t.length), moment);
}

function drawErrors(curves, lastTime) {
  const top = Math.max(0.5, ...curves.flatMap((curve) => [...curve.Eg, ...curve.Et]));
  const chart = new Chart(element("errors"), [0, lastTime], [0, 1.04 * top], "t, updates per weight");
  for (const curve of curves) {
    for (const [name, colour] of [["Eg", "first"], ["Et", "second"]]) {
      if (curve.method === "simulation") chart.dots(colour, curve.t, curve[name], curve[`${name}_err`]);
      else chart.path(`line ${colour}`, curve.t, curve[name]);
    }
  }
}

function drawFields(results, k) {
  const centres = (edges) => edges.slice(1).map((edge, bin) => (edge + edges[bin]) / 2);
  const heights = (result) => result.plus[k].map((plus, bin) => Math.max(plus, result.minus[k][bin]));
  // The third highest bin sets the scale, so that a narrow pile-up does not flatten the rest.
  const top = Math.max(0, ...results.map((result) => heights(result).sort((a, b) => b - a)[2])) || 1;
  const seen = results.flatMap((result) => {
    const height = heights(result);
    return centres(result.edges[k]).filter((_, bin) => height[bin] > top / 500);
  });
  const range = seen.length > 1 ? [Math.min(...seen), Math.max(...seen)] : [-1, 1];
  const chart = new Chart(element("fields"), range, [0, 1.15 * top], "x, the student's field");
  for (const result of results) {
    for (const [side, colour] of [["plus", "first"], ["minus", "second"]]) {
      if (result.curve.method === "simulation") chart.histogram(colour, result.edges[k], result[side][k]);
      else chart.path(`line ${colour}`, centres(result.edges[k]), result[side][k]);
    }
    for (const { t, x, plus, minus } of result.atoms) {
      if (t === result.curve.t[k] && plus + minus > 1e-3) {
        chart.atom(x, `${short(100 * (plus + minus))}% at x = ${short(x)} (${result.curve.method})`);
      }
    }
  }
}

async function copy() {
  getSelection().selectAllChildren(element("command"));
  // Browsers keep the clipboard from pages that come over plain HTTP from another machine.
  try {
    await navigator.clipboard.writeText(element("command").textContent);
    element("copy").textContent = "Copied";
  } catch {
    element("copy").textContent = "Selected: press Ctrl-C";
  }
}

element("controls").addEventListener("input", update);
element("controls").addEventListener("submit", (event) => event.preventDefault());
element("moment").addEventListener("input", draw);
element("copy").addEventListener("click", copy);
draw();
update();

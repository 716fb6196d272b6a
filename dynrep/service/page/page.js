// Reads the controls, asks the service, and draws. Typed text only ever reaches the page as textContent.

import { Chart, short } from "./chart.js";

const DETAIL = { points: 41, tol: 0.003 }; // about two pixels
const SIMULATION = { n: 4000, runs: 8 };
const QUICK_METHOD = "large-alpha";
const PAUSE_MS = { quick: 30, typing: 400, exact: 150 };

const element = (id) => document.getElementById(id);
const controls = [...element("scenario").querySelectorAll("input, select")];
const shown = { theory: null, simulation: null };
const jobs = {};

function readScenario() {
  const changed = controls.filter((control) => !control.disabled && control.value !== control.dataset.default);
  return Object.fromEntries(changed.map((control) => [control.id, control.value.trim()]));
}

function command() {
  const simulated = element("simulate").checked;
  const settings = { ...readScenario(), t_max: element("t_max").value, ...DETAIL, ...(simulated && SIMULATION) };
  const quoted = (value) => (/^[\w.]+$/.test(value) ? value : `'${String(value).replaceAll("'", "'\\''")}'`);
  const options = Object.entries(settings).map(([name, value]) => `--${name.replaceAll("_", "-")} ${quoted(value)}`);
  return ["dynrep", simulated ? "compare" : "curve", ...options, "--plot curves.png"].join(" ");
}

// Resolves to {result, error}. A run that diverges has both: the result is its finite part.
async function ask(settings, signal) {
  const body = { scenario: readScenario(), t_max: element("t_max").value, ...DETAIL, joint: false, ...settings };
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
  await pause(PAUSE_MS.exact, signal);
  const { result, error } = await ask({ method: "simulation", ...SIMULATION }, signal);
  shown.simulation = result;
  const about = `Dots and bars: ${SIMULATION.runs} simulations at N = ${SIMULATION.n}.`;
  element("simulated").textContent = error ? `Simulation: ${error}` : about;
  draw();
}

// Abandons the last job of this name, which also frees its worker, and starts another after `delay`.
async function restart(name, delay, job) {
  jobs[name]?.abort();
  const { signal } = (jobs[name] = new AbortController());
  try {
    await pause(delay, signal);
    await job?.(signal);
  } catch (error) {
    if (!signal.aborted) report("stale", "", `The service did not answer: ${error.message}`);
  }
}

function update(event) {
  for (const control of controls) control.disabled = ![element("mode").value, ""].includes(control.dataset.mode ?? "");
  for (const output of document.querySelectorAll("output[for]")) output.value = element(output.htmlFor).value;
  element("command").textContent = command();
  element("copy").textContent = "Copy";
  const delay = event?.target.id === "rule" ? PAUSE_MS.typing : PAUSE_MS.quick;
  const simulated = element("simulate").checked;
  if (event?.target.id !== "simulate") {
    report("stale", "Computing…");
    restart("theory", delay, askTheory);
  }
  shown.simulation = null;
  element("simulated").textContent = simulated ? "Simulating…" : "";
  restart("simulation", delay, simulated ? askSimulation : null);
  draw();
}

function draw() {
  const results = [shown.theory, shown.simulation].filter(Boolean);
  const lastTime = element("t_max").valueAsNumber;
  const moment = element("moment").valueAsNumber;
  element("time").value = short((lastTime * moment) / (DETAIL.points - 1));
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

// The service splits the bins at x = 0 more finely than the page has pixels, so they are joined again.
function evenBins(result, k) {
  const edges = result.edges[k];
  const width = edges[1] - edges[0];
  const count = Math.round((edges.at(-1) - edges[0]) / width);
  const joined = (densities) => {
    const sums = Array(count).fill(0);
    densities.forEach((density, bin) => {
      const [low, high] = [edges[bin], edges[bin + 1]];
      sums[Math.floor(((low + high) / 2 - edges[0]) / width)] += (density * (high - low)) / width;
    });
    return sums;
  };
  const [plus, minus] = [joined(result.plus[k]), joined(result.minus[k])];
  return {
    plus,
    minus,
    edges: Array.from({ length: count + 1 }, (_, bin) => edges[0] + bin * width),
    x: plus.map((_, bin) => edges[0] + (bin + 0.5) * width),
    height: plus.map((density, bin) => Math.max(density, minus[bin])),
  };
}

function drawFields(results, k) {
  const binned = results.map((result) => evenBins(result, k));
  // The third highest bin sets the scale, so that a narrow pile-up does not flatten the rest.
  const top = Math.max(0, ...binned.map(({ height }) => height.toSorted((a, b) => b - a)[2])) || 1;
  const seen = binned.flatMap(({ x, height }) => x.filter((_, bin) => height[bin] > top / 500));
  const range = seen.length > 1 ? [Math.min(...seen), Math.max(...seen)] : [-1, 1];
  const chart = new Chart(element("fields"), range, [0, 1.15 * top], "x, the student's field");
  for (const [index, result] of results.entries()) {
    const bins = binned[index];
    for (const [side, colour] of [["plus", "first"], ["minus", "second"]]) {
      if (result.curve.method === "simulation") chart.histogram(colour, bins.edges, bins[side]);
      else chart.path(`line ${colour}`, bins.x, bins[side]);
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
update();

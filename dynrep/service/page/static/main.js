// From a change of view to its plan, its runs, and what is shown. Typed text is only ever shown as text.

import { Unreachable, ask, pause } from "./client.js";
import { drawCurves } from "./curves.js";
import { drawFields } from "./fields.js";
import { copy, saveNumbers } from "./keeping.js";
import { savePicture } from "./plotting.js";
import { distinctErrors, short } from "./quantities.js";
import { Run } from "./runs.js";
import { element, markAtFault, offerFields, readView, remember, settle, viewOf, writeView } from "./view.js";
import { problems, simulationStatus, theoryStatus } from "./words.js";

const PAUSE_MS = { typing: 400, moving: 40, drawing: 80 };
const BEFORE_DIVERGENCE = 0.8; // of its time, as the last time to offer

const theory = new Run(showSoon);
const simulation = new Run(showSoon);
let planning = null; // aborts the request for a plan, while there is one
let drawing = null; // the timer of the next drawing
let plan = null;
let refusal = null; // of the view as a whole: {message, unreachable}

async function update(view, delay = 0) {
  planning?.abort();
  document.body.dataset.working = true;
  const { signal } = (planning = new AbortController());
  const { moment, case: chosen, ...typed } = view;
  try {
    await pause(delay, signal);
    remember(view);
    const answer = await ask("plan", typed, signal);
    refusal = answer.detail ? { message: answer.detail } : null;
    if (!refusal) offerFields((plan = answer), view);
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof Unreachable)) throw error;
    refusal = { message: error.message, unreachable: true };
  }
  planning = null;
  if (refusal) theory.stop();
  else theory.theory(plan);
  if (refusal || !view.simulate) simulation.stop();
  else simulation.simulation(plan);
  showSoon();
}

// Points can arrive faster than they are drawn.
function showSoon() {
  drawing ??= setTimeout(show, PAUSE_MS.drawing);
}

function show() {
  drawing = null;
  if (planning) return;
  document.body.dataset.working = theory.working || simulation.working;
  showMessages();
  const ready = results().length > 0;
  document.body.toggleAttribute("data-stale", !ready); // the last charts stay, pale, until there are new ones
  element("command").textContent = refusal ? "" : plan.command;
  element("copy").textContent = "Copy";
  element("downloads").disabled = !ready;
  if (ready) showCharts();
}

function showMessages() {
  const own = problems(theory);
  const simulated = problems(simulation).filter((line) => !own.includes(line));
  const lines = refusal ? [refusal.message] : [...own, ...simulated.map((line) => `Simulation: ${line}`)];
  element("problem").hidden = !lines.length;
  element("error").textContent = lines.join("\n");
  markAtFault(lines[0] ?? "");
  element("retry").hidden = !isCutOff();
  const end = Math.min(...theory.current.map(({ divergedAt }) => divergedAt ?? Infinity));
  const last = end > 0 && Number.isFinite(end) && !plan.against ? short(BEFORE_DIVERGENCE * end, 2) : "";
  Object.assign(element("shorten"), { hidden: !last, value: last, textContent: `Show up to t = ${last}` });
  element("status").textContent = theoryStatus(theory);
  element("simulated").textContent = simulationStatus(simulation);
}

function showCharts() {
  const runs = [theory.current, simulation.current];
  const curves = results().map(({ curve }) => curve);
  const names = plan.show.length ? plan.show : [...new Set(curves.flatMap(distinctErrors))];
  const network = plan.cases.some(({ scenario }) => scenario.hidden);
  element("which").hidden = plan.kind !== "fields";
  element("beside").hidden = plan.kind !== "fields" && !network;
  drawCurves(element("errors"), plan, runs, names, plan.log);
  if (network) drawCurves(element("beside"), plan, runs, ["R"], plan.log?.replace("y", ""));
  if (plan.kind === "fields") {
    const t = plan.times[element("moment").value];
    element("time").value = short(t);
    drawFields(
      element("beside"),
      runs.map((run) => run[element("case").value]),
      t,
    );
  }
}

function results() {
  const all = [theory, simulation].flatMap((run) =>
    run.current.map((result, index) => ({ ...result, ...plan.cases[index] })),
  );
  return all.filter(({ curve }) => curve);
}

const isCutOff = () =>
  Boolean(refusal?.unreachable) || [theory, simulation].some(({ state }) => state === "unreachable");

function open(address) {
  const view = viewOf(new URL(address).search ? address : element("start").href);
  writeView(view);
  update(view);
}

document.addEventListener("input", ({ target }) => {
  settle(target);
  if (element("which").contains(target)) return show();
  update(readView(), target.type === "text" ? PAUSE_MS.typing : PAUSE_MS.moving);
});
element("which").addEventListener("change", () => remember(readView()));
element("controls").addEventListener("submit", (event) => event.preventDefault());
for (const link of document.querySelectorAll("header a")) {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", link.href);
    open(link.href);
  });
}
element("retry").addEventListener("click", () => update(readView()));
element("shorten").addEventListener("click", ({ target }) => {
  element("t_max").value = target.value;
  element("t_max").dispatchEvent(new Event("input", { bubbles: true }));
});
element("copy").addEventListener(
  "click",
  async ({ target }) => (target.textContent = await copy(element("command"))),
);
for (const button of element("downloads").querySelectorAll("button")) {
  button.addEventListener("click", () => {
    if (["csv", "json"].includes(button.value)) saveNumbers(results(), button.value);
    else savePicture(element("errors"), plan.title, button.value);
  });
}
addEventListener("online", () => isCutOff() && update(readView()));
addEventListener("popstate", () => open(location.href));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", showSoon);
open(location.href);

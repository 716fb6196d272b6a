// The jobs behind a view, for the theory or for the simulation. They go one at a time, to share the workers.

import { Unreachable, ask } from "./client.js";
import { ERRORS, number } from "./quantities.js";

const ROUGH_TOL = 0.1; // the most that a solver takes
const STRICTEST_DEFAULT_TOL = 1e-3;
const BINS = 80;
const SLOW_MS = 5000;

// Closed forms do far better than they are asked to, and a second job would only repeat them.
function isFinal({ curve, error }, tol = STRICTEST_DEFAULT_TOL) {
  if (error || !curve.exact || curve.details.samples) return false;
  return ERRORS.every((name) =>
    curve[name].every((value, k) => curve[`${name}_err`][k] <= tol * Math.min(Math.abs(value), 1)),
  );
}

export class Run {
  plan = null; // the one that `results` belong to
  results = []; // for each case so far: {curve, fields, document, error, divergedAt, rough}
  state = "idle"; // or waiting, working, done, unreachable
  busy = false; // the service's queue is full
  slow = false;
  #key = null;
  #abort = new AbortController();

  constructor(onChange) {
    this.onChange = onChange;
  }

  // Abandoning a request also frees its worker.
  stop() {
    this.#abort.abort();
    Object.assign(this, { state: "idle", busy: false, slow: false });
    this.#key = null;
  }

  // The same method gives the preview, so it covers every scenario and never costs more than the result.
  theory(plan) {
    const job = { ...plan.accuracy, method: plan.method, times: plan.line_times };
    return this.#start(plan, job.tol >= ROUGH_TOL ? [job] : [{ ...job, tol: ROUGH_TOL }, job]);
  }

  simulation(plan) {
    return this.#start(plan, [{ ...plan.accuracy, method: "simulation", times: plan.times }]);
  }

  get working() {
    return ["waiting", "working"].includes(this.state);
  }

  get current() {
    return ["idle", "waiting"].includes(this.state) ? [] : this.results;
  }

  async #start(plan, passes) {
    const key = JSON.stringify([plan.cases, plan.kind, passes]);
    if (key === this.#key) return;
    this.stop();
    const { signal } = (this.#abort = new AbortController());
    this.#key = key;
    this.#report({ state: "waiting" });
    setTimeout(() => {
      if (!signal.aborted && this.working) this.#report({ slow: true, busy: this.busy });
    }, SLOW_MS);
    const results = [];
    try {
      for (const job of passes) {
        for (const [index, { scenario }] of plan.cases.entries()) {
          const before = results[index];
          if (before && !before.rough) continue;
          const found = await this.#ask(plan.kind, { scenario, ...job }, signal);
          const refused = !found.curve && found.divergedAt === undefined;
          const rough = job !== passes.at(-1) && !refused && !isFinal(found, plan.accuracy.tol);
          // A preview stays if the finer job is stopped.
          results[index] = before && refused ? { ...before, error: found.error } : { ...found, rough };
          this.#report({ plan, results, state: "working" });
        }
      }
      this.#report({ state: "done" });
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof Unreachable)) throw error;
      this.#key = null;
      this.#report({ plan, results, state: "unreachable", failure: error.message });
    }
  }

  async #ask(kind, job, signal) {
    const body = kind === "fields" ? { ...job, bins: BINS, joint: false } : job;
    const answer = await ask(`v1/${kind}`, body, signal, () => this.#report({ busy: true }));
    const document = answer.partial ?? answer;
    const fields = document.fields?.[0];
    const curve = fields?.curve ?? document.curves?.[0];
    return {
      curve,
      fields,
      document,
      error: answer.detail,
      divergedAt: answer.diverged_at && number(answer.diverged_at),
    };
  }

  #report(changes) {
    Object.assign(this, { busy: false }, changes);
    this.onChange();
  }
}

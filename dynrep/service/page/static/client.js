// Asking the service.

const LONGEST_WAIT_S = 8;

export class Unreachable extends Error {}

export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}

async function post(path, body, signal) {
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal });
    return { status: response.status, answer: await response.json() };
  } catch {
    throw new Unreachable("The service cannot be reached. Check the connection, and that it is running.");
  } finally {
    signal.throwIfAborted();
  }
}

// Resolves to the JSON of the answer, in which a refusal has `detail`. It waits out a full queue.
export async function ask(path, body, signal, onBusy) {
  for (let seconds = 1; ; seconds = Math.min(2 * seconds, LONGEST_WAIT_S)) {
    const { status, answer } = await post(path, body, signal);
    if (status !== 503) return answer;
    onBusy?.();
    await pause(1000 * seconds * (0.5 + Math.random()), signal); // so that a class does not return all at once
  }
}

// Sends decisions in the background, one request at a time, until each is on disk.

import { bodyOf, postJson } from "./shared.js";

const RETRY_MS = 1000;

export class Outbox {
  problem = "";
  #unsaved = new Map();
  #onProblem;

  constructor(onProblem) {
    this.#onProblem = onProblem;
    addEventListener("beforeunload", (event) => this.#unsaved.size && event.preventDefault());
  }

  // It replaces an unsaved decision for the same row.
  send(key, paths) {
    const isIdle = !this.#unsaved.size;
    this.#unsaved.set(key, paths);
    if (isIdle) this.#drain();
  }

  async #drain() {
    while (this.#unsaved.size) {
      const batch = [...this.#unsaved];
      try {
        await bodyOf(await postJson("decisions", Object.fromEntries(batch)));
        for (const [key, paths] of batch) {
          if (this.#unsaved.get(key) === paths) this.#unsaved.delete(key);
        }
        this.#report("");
      } catch (error) {
        const isGone = error instanceof TypeError; // fetch's word for no reply at all
        this.#report(isGone ? "hidec review has stopped; run the same command again" : error.message);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  #report(problem) {
    if (problem === this.problem) return;
    this.problem = problem;
    this.#onProblem(problem);
  }
}

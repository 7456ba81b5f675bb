// Sends decisions in the background, one request at a time, until each is on disk.

import { Refusal, request } from "./shared.js";

const RETRY_MS = 1000;

export class Outbox {
  problem = "";
  #unsaved = new Map();
  #onProblem;

  constructor(onProblem) {
    this.#onProblem = onProblem;
    addEventListener("beforeunload", (event) => this.#unsaved.size && event.preventDefault());
  }

  // A new decision replaces an unsaved one for the same row.
  send(key, paths) {
    const isIdle = !this.#unsaved.size;
    this.#unsaved.set(key, paths);
    if (isIdle) this.#drain();
  }

  async #drain() {
    while (this.#unsaved.size) {
      const batch = [...this.#unsaved];
      try {
        await request("decisions", Object.fromEntries(batch));
        for (const [key, paths] of batch) {
          if (this.#unsaved.get(key) === paths) this.#unsaved.delete(key);
        }
        this.#report("");
      } catch (error) {
        this.#report(error instanceof Refusal ? error.message : "hidec review has stopped; run the same command again");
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

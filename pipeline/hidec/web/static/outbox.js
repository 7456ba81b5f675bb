// Sends decisions in the background, one request at a time, until each is on disk.

import { Refusal } from "./shared.js";

const RETRY_MS = 1000;

export class Outbox {
  problem = "";
  #unsaved = [];
  #draining;
  #post;
  #onSaved;
  #onProblem;

  // Whenever nothing is left to send, onSaved gets the server's decisions and the keys that were sent.
  constructor(post, onSaved, onProblem) {
    [this.#post, this.#onSaved, this.#onProblem] = [post, onSaved, onProblem];
    addEventListener("beforeunload", (event) => this.#unsaved.length && event.preventDefault());
  }

  // Without a change, it only asks what is saved.
  send(...changes) {
    this.#unsaved.push(...changes);
    return (this.#draining ??= this.#drain());
  }

  // Sending a change twice does no harm, as each says what it replaces.
  async #drain() {
    const sent = new Set();
    let saved;
    while (!saved || this.#unsaved.length) {
      const batch = [...this.#unsaved];
      try {
        saved = await this.#post(batch);
        for (const { key } of this.#unsaved.splice(0, batch.length)) sent.add(key);
        this.#report("");
      } catch (error) {
        if (!this.#unsaved.length) break; // nothing can be lost, so a server that has stopped is no problem
        this.#report(error instanceof Refusal ? error.message : "hidec review has stopped; run the same command again");
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
    this.#draining = null;
    if (saved) this.#onSaved(saved, sent);
  }

  #report(problem) {
    if (problem === this.problem) return;
    this.problem = problem;
    this.#onProblem(problem);
  }
}

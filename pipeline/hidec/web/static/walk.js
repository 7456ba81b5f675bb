// The review's state, apart from the page: which row is next, and what undo takes back.

export class Walk {
  skipped = new Set();

  // A row is decided once it has paths. Decisions from before a restart can be undone too.
  constructor(rows, save) {
    this.rows = rows;
    this.save = save;
    this.history = this.decided;
    this.#advance();
  }

  get decided() {
    return this.rows.filter((row) => row.paths.length);
  }

  decide(paths) {
    this.#set(this.row, paths);
    this.history.push(this.row);
    this.#advance();
  }

  skip() {
    this.skipped.add(this.row);
    this.history.push(this.row);
    this.#advance();
  }

  // Returns the paths that it took back.
  undo() {
    this.row = this.history.pop();
    const { paths } = this.row;
    if (!this.skipped.delete(this.row)) this.#set(this.row, []);
    return paths;
  }

  revisit() {
    this.history = this.history.filter((row) => !this.skipped.has(row));
    this.skipped.clear();
    this.#advance();
  }

  #set(row, paths) {
    row.paths = paths;
    this.save(row.key, paths);
  }

  #advance() {
    this.row = this.rows.find((row) => !row.paths.length && !this.skipped.has(row));
  }
}

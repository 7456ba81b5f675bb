// The review's state, apart from the page: which row is next, and what undo takes back.

export const has = (paths, path) => paths.some((x) => x.length === path.length && x.every((name, n) => name === path[n]));
export const areSame = (a, b) => a.length === b.length && a.every((path) => has(b, path));

export class Walk {
  skipped = new Set();

  // A row is decided once it has paths. `decided` has the keys and paths of those that are, in the
  // order of the decisions, so that undo goes on from before a reload or a restart.
  constructor(rows, decided, save) {
    const [byKey, saved] = [new Map(rows.map((row) => [row.key, row])), new Map(decided)];
    for (const row of rows) row.paths = saved.get(row.key) ?? [];
    this.rows = rows;
    this.save = save;
    this.history = decided.map(([key]) => byKey.get(key));
    this.advance();
  }

  // The row in view was shown as undecided, whatever another tab has saved for it since.
  decide(paths) {
    this.#change([], paths);
    this.history.push(this.row);
    this.advance();
  }

  skip() {
    if (!this.row.paths.length) {
      this.skipped.add(this.row);
      this.history.push(this.row);
    }
    this.advance();
  }

  // Returns the paths that it took back.
  undo() {
    this.row = this.history.pop();
    const { paths } = this.row;
    if (!this.skipped.delete(this.row)) this.#change(paths, []);
    return paths;
  }

  revisit() {
    this.history = this.history.filter((row) => !this.skipped.has(row));
    this.skipped.clear();
    this.advance();
  }

  // Returns the rows that another tab has changed. This one can no longer undo those.
  catchUp(decided) {
    const saved = new Map(decided);
    const changed = new Set(this.rows.filter((row) => !areSame(row.paths, saved.get(row.key) ?? [])));
    for (const row of changed) {
      row.paths = saved.get(row.key) ?? [];
      this.skipped.delete(row);
    }
    this.history = this.history.filter((row) => !changed.has(row));
    return [...changed];
  }

  advance() {
    this.row = this.rows.find((row) => !row.paths.length && !this.skipped.has(row));
  }

  #change(was, paths) {
    this.row.paths = paths;
    this.save({ key: this.row.key, was, paths });
  }
}

// The review page. A key acts at once on the row in view, and no reply to a decision changes
// that row. So however fast someone types, a key cannot label the wrong row.

import { ask, fetchReview } from "./connection.js";
import { Outbox } from "./outbox.js";
import { searcher } from "./search.js";
import { byId, chance, element, muted } from "./shared.js";
import { Walk, areSame, has } from "./walk.js";

const LONG_TEXT = 200;
const MOST_OPTIONS = 6; // as many as fit a laptop's window
const NOTICE_MS = 4000; // a fast typist's next keys must not clear a notice unread
const AND = "  +  ";

// Here, and in all that is sent, a path is a list of names, because a name may hold any mark.
const { rows, labels, decided, file, next } = await fetchReview();
const descriptions = new Map(labels.map((label) => [JSON.stringify(label.path), label.description]));
const search = searcher(labels);
const outbox = new Outbox((changes) => ask("decisions", changes), catchUp, (problem) => {
  byId("error").textContent = problem && `Not saved yet: ${problem}.`;
});
const walk = new Walk(rows, decided, (change) => outbox.send(change));
const query = byId("query");

let options = []; // what the list shows: { paths, key?, confidence? }
let cursor = -1; // the option that Enter takes
let picked = []; // the paths chosen so far, when a row gets several
let lastStep = []; // what the status line says about the last action
let staleUntil = 0; // from then on, a step clears the notice about another tab

const lastNames = (paths) => element("strong", {}, paths.map((x) => x.at(-1)).join(AND));
const excerpt = (row) => element("q", {}, row.text.slice(0, LONG_TEXT));
const isPicked = ({ paths }) => paths.every((x) => has(picked, x));

// Showing

function guesses({ present, guesses }) {
  const others = guesses.filter((x) => !areSame(x.paths, present)).map((x, n) => ({ ...x, key: `${n + 1}` }));
  if (!present.length) return others;
  return [{ paths: present, key: "0" }, ...others].slice(0, MOST_OPTIONS);
}

function optionItem(option, index) {
  const { paths, key, confidence } = option;
  const above = paths.map((x) => x.slice(0, -1).join(" › ") || "Top level").join(AND);
  const about = (paths.length === 1 && descriptions.get(JSON.stringify(paths[0]))) || "";
  const lines = [element("div", {}, lastNames(paths), muted(about)), element("div", { className: "muted" }, above)];
  const item = element(
    "li",
    { id: `option-${index}`, role: "option", title: [...paths.map((x) => x.join(" › ")), about].join("\n").trim() },
    element("kbd", {}, isPicked(option) ? "✓" : (key ?? "↵")),
    element("div", {}, ...lines),
    key === "0" ? element("mark", {}, "Keep", element("span", {}, " the present label")) : "",
    confidence == null ? "" : chance(confidence),
  );
  // The second click of a double click would land on the next row.
  item.onclick = (event) => event.detail < 2 && choose(option, event.shiftKey);
  item.classList.toggle("picked", isPicked(option));
  item.classList.toggle("found", !key);
  item.classList.toggle("several", paths.length > 1);
  return item;
}

function showCursor(index) {
  cursor = index;
  const items = [...byId("options").children];
  items.forEach((item, n) => (item.ariaSelected = n === cursor));
  items[Math.max(cursor, 0)]?.scrollIntoView({ block: "nearest" });
  query.setAttribute("aria-activedescendant", items[cursor]?.id ?? "");
}

function showOptions() {
  const words = query.value.trim();
  options = words ? search(words).map((x) => ({ paths: [x] })) : walk.row ? guesses(walk.row) : [];
  byId("options").replaceChildren(...options.map(optionItem));
  showCursor(words ? 0 : -1);
}

function showRow({ text, context }) {
  byId("text").textContent = text;
  const cells = context.map(([name, value]) => element("span", {}, element("i", {}, name), ` ${value}`));
  byId("context").replaceChildren(...cells);
  byId("row").scrollTop = 0;
}

function showCount() {
  const left = rows.filter((row) => !row.paths.length);
  const skipped = left.filter((row) => walk.skipped.has(row)).length;
  const count = `${(rows.length - left.length).toLocaleString()} of ${rows.length.toLocaleString()}`;
  byId("progress").value = 1 - left.length / rows.length;
  byId("count").textContent = count;
  byId("summary").textContent = `${count} rows decided${skipped ? `, ${skipped.toLocaleString()} skipped` : ""}`;
  byId("revisit").hidden = !left.length;
  byId("undo").disabled = !walk.history.length;
}

function show() {
  showCount();
  byId("status").replaceChildren(...(picked.length ? ["Picked: ", lastNames(picked)] : lastStep));
  byId("asking").hidden = byId("skip").hidden = !walk.row;
  byId("finished").hidden = Boolean(walk.row);
  byId("save").hidden = !picked.length;
  byId("hint").hidden = !walk.row || picked.length > 0;
  if (walk.row) showRow(walk.row);
  endSearch();
}

function endSearch() {
  query.value = "";
  query.blur();
  showOptions();
}

// Takes over what other tabs have saved, and names any decision of this tab that came too late.
function catchUp(saved, sent) {
  const changed = walk.catchUp(saved);
  if (!changed.length) return;
  const late = changed.filter((row) => sent.has(row.key));
  const kept = late.flatMap((row) => [" ", excerpt(row), " stays ", row.paths.length ? lastNames(row.paths) : "undecided", "."]);
  const said = late.length ? "Not saved, as another tab was first:" : "This tab was out of date, and has caught up with another.";
  byId("stale").replaceChildren(said, ...kept);
  staleUntil = performance.now() + NOTICE_MS;
  if (late.length) byId("status").replaceChildren(...(lastStep = []));
  showCount();
}

// Acting

function stepped(...said) {
  [picked, lastStep] = [[], said];
  if (performance.now() > staleUntil) byId("stale").replaceChildren();
  show();
}

// No decision is taken while saving fails, because it could be lost.
function decide(paths) {
  if (outbox.problem || !paths.length) return;
  const { row } = walk;
  walk.decide(paths);
  stepped(excerpt(row), " → ", lastNames(paths));
}

function choose(option, isOneOfSeveral) {
  if (!option) return;
  const all = [...picked, ...option.paths.filter((x) => !has(picked, x))];
  if (!isOneOfSeveral) return decide(all);
  picked = isPicked(option) ? picked.filter((x) => !has(option.paths, x)) : all;
  show();
}

function skip() {
  const { row } = walk;
  if (!row) return;
  walk.skip();
  stepped(excerpt(row), " → skipped");
}

function undo() {
  if (picked.length) return stepped(...lastStep);
  if (!walk.history.length) return;
  const paths = walk.undo();
  stepped("Undone: ", paths.length ? lastNames(paths) : "the skip");
}

function revisit() {
  walk.revisit();
  stepped();
}

function enter(isOneOfSeveral) {
  if (!walk.row) revisit();
  else if (cursor >= 0) choose(options[cursor], isOneOfSeveral);
  else decide(picked);
}

const move = (by) => showCursor(Math.max(0, Math.min(cursor + by, options.length - 1)));
const scroll = (pages) => byId("row").scrollBy(0, 0.8 * pages * byId("row").clientHeight);

// No command is a letter or Backspace, so a word that is typed or erased can only ever search.
function actionOf({ key, code, shiftKey, ctrlKey, metaKey, altKey, target }) {
  const always = {
    ArrowDown: () => move(1),
    ArrowUp: () => move(-1),
    PageDown: () => scroll(1),
    PageUp: () => scroll(-1),
    Escape: () => (target === query ? endSearch() : stepped(...lastStep)),
    Enter: target.tagName === "BUTTON" ? null : () => enter(shiftKey),
  };
  if (ctrlKey || metaKey || altKey) return key === "z" && target !== query ? undo : null;
  if (key in always || target === query) return always[key];
  const own = { ArrowLeft: undo, ArrowRight: skip, "/": () => query.focus() };
  // Digits go by the physical key, because Shift and some layouts give another character.
  const digit = code.match(/^(?:Digit|Numpad)(\d)$/)?.[1];
  return own[key] ?? (digit && (() => choose(options.find((x) => x.key === digit), shiftKey)));
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const action = actionOf(event);
  if (action) {
    event.preventDefault();
    // A key that is held down would run through rows that nobody has read.
    if (!event.repeat || /Up|Down/.test(event.key)) action();
  } else if (/^\p{L}$/u.test(event.key) && !event.ctrlKey && !event.metaKey) {
    query.focus(); // the browser then types the letter into the search box
  }
});
query.oninput = () => (query.value ? showOptions() : endSearch());
for (const [id, action] of Object.entries({ undo, skip, revisit, save: () => decide(picked) })) {
  byId(id).onclick = action;
  byId(id).onmousedown = (event) => event.preventDefault(); // a focused button would capture Enter
}

// A tab that is returned to passes over the rows that another has decided meanwhile.
addEventListener("focus", async () => {
  await outbox.send();
  if (walk.row?.paths.length) {
    walk.advance();
    [picked, lastStep] = [[], []];
    show();
  }
});

for (const [id, text] of Object.entries({ file, advice: next.advice, note: next.note })) byId(id).textContent = text;
// A line may break before a flag, but not at the flag's hyphens.
byId("command").append(...next.command.split(/( )(?=--)/).filter(Boolean).map((x) => (x === " " ? x : element("span", {}, x))));
byId("keys").hidden = false;
// All rows get the same height, so that the guesses never move.
const longOnes = rows.filter((row) => row.text.length > LONG_TEXT).length;
document.body.classList.toggle("long-texts", longOnes > rows.length / 10);
show();

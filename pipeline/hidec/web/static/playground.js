// Shows the answer to a text as it is typed, and only while that text is in the box.

import { byId, chance, element, muted, namesOf, path, percent, Refusal, request } from "./shared.js";

const TOP_K = 5;
const SHOWN_WORDS = 6;
const LEAST_CHANCE = 0.0005;
const PAUSE_MS = 120;
const SILENCE_MS = 3000;
const POLL_MS = 3000;
const CORRECTED = "This is a stored correction. A person gave this answer, and the model did not find it.";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const nameOf = (choice) => choice.name ?? "(stops here)";

function alternatives(answer) {
  const ranks = Array.from({ length: TOP_K - 1 }, (_, index) => index + 2);
  return ranks
    .map((rank) => [answer[`predicted_${rank}`], answer[`confidence_${rank}`]])
    .filter(([x, p]) => x && (p === null || p >= LEAST_CHANCE))
    .map(([x, p]) => element("li", {}, path(namesOf(x)), p === null ? "" : chance(p)));
}

function step({ parent, choice, runner_up: next, words }) {
  const marks = words
    .slice(0, SHOWN_WORDS)
    .map(([word, effect]) => element("mark", {}, `${word} `, muted(`+${effect.toFixed(1)}`)));
  const reasons = marks.length ? marks : [muted("No single word decides it.")];
  if (next) reasons.push(muted(`Next best: ${nameOf(next)}, ${percent(next.chance)}`));
  const why = element("div", { className: "words" }, ...reasons);
  return element("li", {}, path([...parent, nameOf(choice)]), chance(choice.chance), why);
}

function show({ answers: [answer], warning = "" }, { correction, steps }) {
  const paths = answer.predicted.map((x) => element("li", {}, path(namesOf(x))));
  byId("paths").replaceChildren(...paths);
  const confidence = answer.confidence === null ? [] : ["Confidence", chance(answer.confidence)];
  byId("confidence").replaceChildren(...(correction ? [CORRECTED] : confidence));
  byId("warning").textContent = warning && !correction ? `Warning: ${warning}.` : "";
  byId("alternatives").replaceChildren(...alternatives(answer));
  byId("steps").replaceChildren(...steps.map(step));
  byId("result").hidden = false;
}

function showModel({ name, model, provenance: { recipe, rows }, text_columns: columns, stale }) {
  const facts = [model, recipe && `recipe ${recipe}`, rows && `trained on ${rows.toLocaleString("en")} rows`];
  byId("model").replaceChildren("Model ", element("strong", {}, name), ` (${facts.filter(Boolean).join(", ")})`);
  byId("stale").hidden = !stale;
  byId("columns").textContent = columns.length > 1 ? `It reads ${columns.join(", then ")}. Give each a line.` : "";
}

function post(route, body, token) {
  // A header holds bytes, and the server expects those of UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(token));
  return request(route, body, token ? { Authorization: `Bearer ${bytes}` } : {});
}

function explained(error, token) {
  if (!(error instanceof Refusal)) return "the server cannot be reached";
  return error.status === 401 && !token ? "enter the server's token above" : error.message;
}

// The signature of the model that the server last named, or null while it cannot be reached.
let served;

// All that an answer depends on.
const question = () => JSON.stringify([byId("text").value.trim(), byId("token").value.trim(), served]);

async function ask(asked) {
  const [text, token] = JSON.parse(asked);
  const report = (problem) => (byId("error").textContent = problem);
  if (!text) return report("");
  const silence = setTimeout(report, SILENCE_MS, "No answer yet: the server does not respond.");
  try {
    const bodies = { predict: { texts: [text], top_k: TOP_K }, explain: { text } };
    const replies = await Promise.all(Object.entries(bodies).map(([route, body]) => post(route, body, token)));
    report("");
    if (asked === question()) show(...replies);
  } catch (error) {
    report(`No answer: ${explained(error, token)}.`);
  } finally {
    clearTimeout(silence);
  }
}

// The question that was last seen, and whether one is under way.
let latest;
let isAsking = false;

// One question at a time, so that replies cannot cross and fast typing cannot queue up work.
async function update() {
  if (latest === question()) return;
  latest = question();
  byId("result").hidden = true;
  if (isAsking) return;
  isAsking = true;
  for (let asked; asked !== latest; ) {
    await pause(PAUSE_MS);
    await ask((asked = latest));
  }
  isAsking = false;
}

// A new model, or a server that is back, makes a new question of the same text.
async function watchServer() {
  for (;;) {
    const health = await request("health").catch(() => null);
    if (health) showModel(health);
    served = health?.model ?? null;
    update();
    await pause(POLL_MS);
  }
}

document.addEventListener("input", update);
update(); // the browser may have restored a text, or it was typed before this script ran
watchServer();

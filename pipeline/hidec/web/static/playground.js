// Shows the answer to a text as it is typed.

import { byId, chance, element, muted, namesOf, path, percent, request } from "./shared.js";

const TOP_K = 5;
const SHOWN_WORDS = 6;
const LEAST_CHANCE = 0.0005;
const PAUSE_MS = 120;

const nameOf = (choice) => choice.name ?? "(stops here)";

function alternatives(answer) {
  const ranks = Array.from({ length: TOP_K - 1 }, (_, index) => index + 2);
  return ranks
    .map((rank) => [answer[`predicted_${rank}`], answer[`confidence_${rank}`]])
    .filter(([, p]) => p >= LEAST_CHANCE)
    .map(([x, p]) => element("li", {}, path(namesOf(x)), chance(p)));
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

function show({ answers: [answer], warning = "" }, { steps }) {
  const paths = answer.predicted.map((x) => element("li", {}, path(namesOf(x))));
  byId("paths").replaceChildren(...paths);
  byId("confidence").replaceChildren("Confidence", chance(answer.confidence));
  byId("warning").textContent = warning && `Warning: ${warning}.`;
  byId("alternatives").replaceChildren(...alternatives(answer));
  byId("steps").replaceChildren(...steps.map(step));
}

function post(route, body) {
  const token = byId("token").value.trim();
  return request(route, body, token ? { Authorization: `Bearer ${token}` } : {});
}

async function update(text) {
  let problem = "";
  try {
    if (text) {
      const asked = [post("predict", { texts: [text], top_k: TOP_K }), post("explain", { text })];
      show(...(await Promise.all(asked)));
    }
  } catch (error) {
    problem = `No answer: ${error.status === 401 ? "enter the server's token above" : error.message}.`;
  }
  byId("error").textContent = problem;
  byId("result").hidden = !text || Boolean(problem);
}

// One update at a time, so that replies cannot cross and fast typing cannot queue up work.
let latest = Promise.resolve();
let isWaiting = false;

document.addEventListener("input", () => {
  if (isWaiting) return;
  isWaiting = true;
  const pause = new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  latest = Promise.all([latest, pause]).then(() => {
    isWaiting = false;
    return update(byId("text").value.trim());
  });
});

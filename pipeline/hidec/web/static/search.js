// Finds labels by words in any order, in their names, synonyms, ids and ancestors.

import { namesOf } from "./shared.js";

const MOST_RESULTS = 50;

// Drops case, accents and punctuation, and puts a space before and after every word.
function folded(text) {
  const letters = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f'’]/g, "");
  return ` ${letters.replace(/[^\p{L}\p{M}\p{N}]+/gu, " ").trim()} `;
}

// A whole word scores highest, with or without a plural s. A prefix is next, and any other part last.
function fit({ word, stem }, text) {
  if (!text.includes(stem)) return 0;
  if (text.includes(` ${stem} `) || text.includes(` ${stem}s `)) return 3;
  return text.includes(` ${word}`) ? 2 : text.includes(word) ? 0.5 : 0;
}

function score(words, { name, aliases, above }) {
  let total = 0;
  for (const word of words) {
    const best = Math.max(4 * fit(word, name), 3 * fit(word, aliases), 1.5 * fit(word, above));
    if (!best) return 0;
    total += best;
  }
  return total;
}

export function searcher(labels) {
  const entries = labels.map(({ path, id, synonyms }) => {
    const names = namesOf(path);
    const [name, above] = [folded(names.pop()), folded(names.join(" "))];
    return { path, name, above, aliases: folded([id, ...synonyms].join(" ")), depth: names.length };
  });
  return (query) => {
    const typed = folded(query).split(" ").filter(Boolean);
    const words = typed.map((word) => ({ word, stem: word.replace(/(?<=..)s$/, "") }));
    return entries
      .map((entry) => [score(words, entry), entry])
      .filter(([points]) => points)
      .sort(([p, a], [q, b]) => q - p || a.name.length - b.name.length || a.depth - b.depth)
      .slice(0, MOST_RESULTS)
      .map(([, entry]) => entry.path);
  };
}

// Finds labels by words in any order, in their names, synonyms, ids and ancestors.

const MOST_RESULTS = 50;

// A word keeps the signs that end it, as in C# and C++. Other punctuation only parts words.
const WORD = /[\p{L}\p{M}\p{N}]+(?:[#+]+(?![\p{L}\p{N}]))?|[\p{Sc}\p{So}#]/gu;

const wordsOf = (text) => text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f'’]/g, "").match(WORD) ?? [];

// An English singular and its plural get one stem: box and boxes, knife and knives, toy and toys.
const stemOf = (word) =>
  word.replace(/(?<=.[^s])s$/, "").replace(/(?<=..)e$/, "").replace(/(?<=..)y$/, "i").replace(/(?<=..)v$/, "f");

// Each two neighbours also count as one word, so that "tshirt" finds T-Shirts.
function indexed(text) {
  const words = wordsOf(text);
  const terms = [...words, ...words.slice(1).map((word, n) => words[n] + word)];
  return { words: words.join(" "), terms: ` ${terms.join(" ")}`, stems: ` ${terms.map(stemOf).join(" ")} ` };
}

// A whole word scores highest, in the singular or the plural. A prefix is next, and any other part last.
function fit({ word, stem }, { words, terms, stems }) {
  if (stems.includes(` ${stem} `)) return 3;
  return terms.includes(` ${word}`) ? 2 : words.includes(word) ? 0.5 : 0;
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
    const [name, above, aliases] = [[path.at(-1)], path.slice(0, -1), [id, ...synonyms]].map((x) => indexed(x.join(" ")));
    return { path, name, above, aliases };
  });
  return (query) => {
    const words = wordsOf(query).map((word) => ({ word, stem: stemOf(word) }));
    return entries
      .map((entry) => [score(words, entry), entry])
      .filter(([points]) => points)
      .sort(([p, a], [q, b]) => q - p || a.name.words.length - b.name.words.length || a.path.length - b.path.length)
      .slice(0, MOST_RESULTS)
      .map(([, entry]) => entry.path);
  };
}

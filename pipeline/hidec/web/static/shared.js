// What the pages share. Strings only ever become text nodes, never markup.

export const SEPARATOR = " > ";

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const percent = (p) => (p < 0.01 ? "<1%" : p > 0.99 ? ">99%" : `${Math.round(100 * p)}%`);
export const muted = (text) => element("span", { className: "muted" }, text);

export function chance(p) {
  const bar = element("progress", { value: p, ariaHidden: "true" });
  return element("span", { className: "chance" }, bar, element("span", {}, percent(p)));
}

export function path(names) {
  const above = names.slice(0, -1).map((name) => `${name} › `);
  return element("span", {}, ...above, element("strong", {}, names.at(-1)));
}

export function postJson(route, body, headers = {}) {
  headers = { ...headers, "Content-Type": "application/json" };
  return fetch(route, { method: "POST", headers, body: JSON.stringify(body) });
}

// A reply's body, or an error with the reason for the refusal.
export async function bodyOf(response) {
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `the server replied with status ${response.status}`);
}

// What the pages share. Strings only ever become text nodes, never markup.

// The server writes a path as "A > B > C".
export const namesOf = (path) => path.split(" > ");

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

// A request that the server refused. The message is its reason.
export class Refusal extends Error {
  constructor(status, detail) {
    super(detail ?? `the server replied with status ${status}`);
    this.status = status;
  }
}

// Returns the reply's JSON. With a body the request is a POST, and without one a GET.
// It throws a Refusal, or fetch's own TypeError if no reply comes.
export async function request(route, body, headers = {}) {
  const post = { method: "POST", body: JSON.stringify(body), headers: { ...headers, "Content-Type": "application/json" } };
  const response = await fetch(route, body ? post : { headers });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({})); // a proxy's error page is not JSON
  throw new Refusal(response.status, detail);
}

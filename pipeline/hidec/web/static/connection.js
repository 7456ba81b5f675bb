// The review's requests. Each carries the secret from the address that the command printed.

import { byId, request } from "./shared.js";

const SECRET = "hidec review secret";

// Unlike a cookie, local storage is not shared with the servers on this machine's other ports.
if (location.hash) localStorage.setItem(SECRET, location.hash.slice(1));
history.replaceState(null, "", location.pathname);
addEventListener("hashchange", () => location.reload());

export const ask = (route, body) => request(route, body, { Authorization: `Bearer ${localStorage.getItem(SECRET)}` });

// If it fails, the page says why, and never starts.
export const fetchReview = () =>
  new Promise((resolve) =>
    ask("review").then(resolve, (error) => {
      if (error.status === 401) byId("locked").hidden = false;
      else byId("error").textContent = `The review did not load: ${error.message}.`;
    }),
  );

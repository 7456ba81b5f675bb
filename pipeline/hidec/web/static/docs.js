// Behind a proxy, only the browser knows the address that the examples need.

const address = new URL(".", location).href.slice(0, -1);
for (const place of document.querySelectorAll(".address")) place.textContent = address;

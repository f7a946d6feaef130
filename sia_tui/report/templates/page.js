"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];

// A long report has most of its rows in <noscript>, which a browser with scripts skips as plain
// text. They are unpacked once the top is on the screen, and their <sia-later> when they are opened.
function unpack(packed) {
  packed.parentNode.innerHTML = packed.textContent.replaceAll("sia-later>", "noscript>");
}

function unpackRows() {
  const packed = document.querySelector(".far > noscript");
  if (!packed) return;
  unpack(packed);
  setTimeout(unpackRows);
}

// A report has every row, and filters them itself. A live page asks its server.
function showOnly(label) {
  all(".far > noscript").forEach(unpack);
  for (const row of all(".row")) row.hidden = Boolean(label) && !row.classList.contains(label);
  for (const link of all("[data-only]")) link.ariaCurrent = link.dataset.only === label || null;
  document.getElementById("rows").classList.toggle("filtered", Boolean(label));
}

// A link to an experiment opens its row.
function reveal() {
  const id = location.hash.slice(1);
  const packed = id && all(".far > noscript").find((rows) => rows.textContent.includes(` id="${id}"`));
  if (packed) unpack(packed);
  const target = document.getElementById(id);
  const hidden = target?.hidden;
  if (hidden) showOnly("");
  if (target?.matches("details")) target.open = true;
  if (packed || hidden) target?.scrollIntoView();
}

// Make `old` like `fresh`, touching only what differs, so that focus, selection and the scroll
// of a log all survive. Rows stay open or closed as they are.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const wanted = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !wanted.has(child.id)) child.remove();
  const named = new Map([...old.children].map((child) => [child.id, child]));
  let at = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const twin = child.id ? named.get(child.id) : at?.nodeName === child.nodeName && !at.id && at;
    if (!twin) {
      old.insertBefore(child, at);
      continue;
    }
    while (at !== twin) at = drop(at);
    morph(twin, child);
    at = twin.nextSibling;
  }
  while (at) at = drop(at);

  function drop(node) {
    const next = node.nextSibling;
    named.delete(node.id);
    node.remove();
    return next;
  }
}

// Keep the visible content in place while `change` adds content above it. Where the top of the list
// is in view, that stays in place and not its first row, so that new rows appear.
function keepingPlace(change) {
  const inView = (element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  const parts = all("main [id]").filter((part) => !part.querySelector("[id]") && inView(part));
  const first = parts[0] === document.querySelector(".row") ? document.getElementById("rows") : parts[0];
  const anchor = parts.find((part) => part.matches(".row[open]")) ?? (scrollY > 0 && first);
  const top = anchor && anchor.getBoundingClientRect().top;
  change();
  if (anchor && anchor.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

let tag = "";
let asked = 0;

async function refresh() {
  const turn = ++asked;
  const url = new URL(location.href);
  const rows = all(".row");
  if (rows.length) {
    const open = rows.filter((row) => row.open).map((row) => row.dataset.n);
    url.searchParams.set("open", open.join());
    url.searchParams.set("low", rows.at(-1).dataset.n);
  }
  let answered = false;
  try {
    const response = await fetch(url, { headers: tag ? { "If-None-Match": tag } : {} });
    const text = await response.text();
    if (turn !== asked) return;
    answered = response.ok || response.status === 304;
    if (response.ok) {
      tag = response.headers.get("ETag");
      const fresh = new DOMParser().parseFromString(text, "text/html");
      document.title = fresh.title;
      keepingPlace(() => morph(document.getElementById("page"), fresh.getElementById("page")));
    }
  } catch (error) {
    if (!["TypeError", "AbortError"].includes(error.name)) throw error; // no answer, or half of one
  }
  document.getElementById("offline").hidden = answered;
}

async function follow() {
  try {
    if (!document.hidden) await refresh();
  } finally {
    setTimeout(follow, 1000);
  }
}

addEventListener("toggle", ({ target }) => target.querySelectorAll("noscript").forEach(unpack), true);
addEventListener("load", () => requestAnimationFrame(() => setTimeout(unpackRows, 100)));
addEventListener("hashchange", reveal);
for (const link of all("[data-only]")) link.addEventListener("click", () => showOnly(link.dataset.only));
reveal();
if ("live" in document.body.dataset) {
  addEventListener("toggle", ({ target }) => target.matches(".row[open]") && refresh(), true);
  setTimeout(follow, 1000);
}

// Every view is complete without this script. It adds the chart's zoom, the tree's
// expansion, keys and progress, and loads some links without leaving the page.
// It builds no markup: it only moves elements that the server made.
"use strict";

const TYPING_PAUSE = 200; // ms before a search runs
const POLL_PAUSE = 300; // ms between looks at the progress
const LABEL_MARGIN = 10; // px of a cell that its label leaves free

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// The theme. A browser may refuse storage, as it does to a sandboxed attachment.

const root = document.documentElement;
try {
  root.dataset.theme = localStorage.getItem("heapscan-theme") ?? "";
} catch {}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  try {
    localStorage.setItem("heapscan-theme", root.dataset.theme);
  } catch {}
}

// Loading a view in place.

const currentView = () => location.pathname + location.search;
let shownView = currentView();
let loading = new AbortController();

async function fetchPage(url, signal) {
  const response = await fetch(url, { signal });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// load replaces the page's content with that of url. Cancelling the last request stops its filter.
async function load(url, remember = () => {}, keepTyping = false) {
  loading.abort();
  const { signal } = (loading = new AbortController());
  const old = one("main");
  if (!old.dataset.waits) old.setAttribute("aria-busy", "true");
  followProgress(signal);
  const page = await fetchPage(url, signal).catch(() => null);
  if (signal.aborted) return;
  loading.abort();
  const main = page && one("main", page);
  if (!main) return location.assign(url); // the browser says what is wrong

  remember();
  const focused = document.activeElement;
  const twin = keepTyping && focused.id && page.getElementById(focused.id);
  old.replaceWith(main);
  if (twin) {
    twin.replaceWith(focused);
    focused.focus();
  }
  document.title = page.title;
  shownView = currentView();
  prepare();
}

const go = (url, keepTyping) => load(url, () => history.pushState(null, "", url), keepTyping);

function formURL(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  return form.action + (query.size ? "?" + query : "");
}

// followProgress shows what the server is busy with, and returns true once a job has finished since the count given.
async function followProgress(signal, finished = Infinity) {
  for (await sleep(POLL_PAUSE); !signal.aborted; await sleep(POLL_PAUSE)) {
    const now = await fetch("progress").then((response) => response.json()).catch(() => null);
    if (signal.aborted) break;
    const activity = one("#activity");
    activity.hidden = false;
    one("span", activity).textContent = now ? now.task || "working" : "heapscan has stopped";
    if (!now) break;
    one("progress", activity).value = now.share;
    if (now.finished > finished) return true;
  }
  return false;
}

async function prepare() {
  indent(all("tr[data-depth]"));
  prepareChart();
  const waits = one("main").dataset.waits;
  if (!waits) return restoreTree();
  loading = new AbortController();
  if (await followProgress(loading.signal, Number(waits))) load(location.href, undefined, true);
}

// The dominator tree. The links that were opened are kept in the history, so that Back finds it as it was.

const depthOf = (row) => Number(row.dataset.depth);

function indent(rows) {
  for (const row of rows) row.style.setProperty("--depth", row.dataset.depth);
}

// grow puts the rows of a link's page below its row. A link to more rows gives way to them.
async function grow(link) {
  const row = link.closest("tr");
  const more = row.matches(".more");
  if (link.ariaBusy) return;
  link.ariaBusy = "true";
  let page;
  do page = await fetchPage(link.href).catch(() => null);
  while (page && one("main[data-waits]", page)); // the server holds each such request for a moment
  link.ariaBusy = null;
  const rows = page ? all("#tree tbody tr", page) : [];
  if (!rows.length) return location.assign(link.href);
  for (const added of rows) added.dataset.depth = depthOf(row) + (more ? 0 : 1);
  row.after(...rows);
  indent(rows);
  if (more) {
    if (document.activeElement === link) focusRow(rows[0]);
    row.remove();
  } else {
    link.ariaExpanded = "true";
  }
}

async function toggle(link) {
  const row = link.closest("tr");
  const opened = new Set(history.state?.opened);
  if (link.ariaExpanded === "true") {
    link.ariaExpanded = "false";
    opened.delete(link.href);
    while (row.nextElementSibling && depthOf(row.nextElementSibling) > depthOf(row)) row.nextElementSibling.remove();
  } else {
    opened.add(link.href);
  }
  history.replaceState({ opened: [...opened] }, "");
  if (opened.has(link.href)) await restoreTree();
}

async function restoreTree() {
  const closed = () => all('#tree :is(.more a, [aria-expanded="false"]):not([aria-busy])');
  const tried = new Set();
  for (let link; (link = closed().find((a) => !tried.has(a) && history.state?.opened?.includes(a.href))); ) {
    tried.add(link);
    await grow(link);
  }
}

// The chart. Its cells come each before its children, placed as percentages of the heap.

let cells = [];

function prepareChart() {
  const chart = one("#chart");
  cells = [];
  if (!chart) return;
  const { row } = JSON.parse(chart.dataset.layout);
  const last = []; // the latest cell of each level
  for (const link of all("a", chart)) {
    const box = one("svg", link);
    const [x, y, width] = ["x", "y", "width"].map((name) => parseFloat(box.getAttribute(name)));
    const level = y / row;
    const label = one("text", link).firstChild;
    cells.push((last[level] = { link, box, x, width, level, label, name: label.data, parent: last[level - 1] }));
  }
  zoom();
}

const zoomedCell = () => cells[location.hash.match(/^#zoom-(\d+)$/)?.[1]];

// zoom gives the whole width to the cell that the URL names, and to those above it.
function zoom() {
  if (!cells.length) return;
  const chart = one("#chart");
  const layout = JSON.parse(chart.dataset.layout);
  const focus = zoomedCell();
  const { x, width, level } = focus ?? { x: 0, width: 100, level: 0 };
  const above = new Set();
  for (let cell = focus?.parent; cell; cell = cell.parent) above.add(cell);
  const pixels = chart.clientWidth / 100;
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = getComputedStyle(chart).font;
  let levels = level + 1;
  for (const cell of cells) {
    cell.inside = !focus || cell === focus || Boolean(cell.parent?.inside);
    const [left, share] = above.has(cell) ? [0, 100] : [(100 * (cell.x - x)) / width, (100 * cell.width) / width];
    cell.shown = above.has(cell) || (cell.inside && cell.level < level + layout.levels);
    if (cell.shown && share >= layout.level) levels = Math.max(levels, cell.level + 1);
    cell.box.setAttribute("x", left + "%");
    cell.box.setAttribute("width", share + "%");
    cell.link.classList.toggle("above", above.has(cell));
    cell.link.classList.toggle("narrow", share * pixels < layout.label);
    if (cell.shown && share * pixels >= layout.label) fitLabel(cell, share * pixels - LABEL_MARGIN, ruler);
    cell.link.tabIndex = cell === (focus ?? cells[0]) ? 0 : -1;
  }
  for (const cell of cells) {
    cell.shown &&= cell.level < levels;
    cell.link.classList.toggle("outside", !cell.shown);
  }
  chart.setAttribute("height", levels * layout.row);
  describeZoom(focus);
}

// fitLabel drops a cell's size and then the end of its name, since half a number would mislead.
function fitLabel({ label, name }, room, ruler) {
  const fits = (text) => ruler.measureText(text).width <= room;
  const size = label.nextSibling;
  size.classList.toggle("outside", !fits(name + size.textContent));
  let text = name;
  for (let end = name.length - 1; end > 0 && !fits(text.trim()); end--) text = name.slice(0, end).replace(/ ×[\d,]*$/, "") + "…";
  label.data = text;
}

function describeZoom(focus) {
  one("#zoomed").hidden = !focus;
  if (!focus) return;
  point(focus.link);
  const { object, tree, count } = focus.link.dataset;
  for (const [link, href] of [[one("#zoomed-object"), object], [one("#zoomed-tree"), tree]]) {
    if (link) Object.assign(link, { hidden: !href, href });
  }
  one("#zoomed-object")?.replaceChildren(count === "1" ? "Open the object" : "Open the largest");
}

function point(link) {
  if (link) one("#pointed").textContent = one("title", link).textContent;
}

function moveInChart(link, key) {
  const from = cells.find((cell) => cell.link === link);
  const level = cells.filter((cell) => cell.shown && cell.level === from.level);
  const to = {
    ArrowUp: from.parent,
    ArrowDown: cells.find((cell) => cell.shown && cell.parent === from),
    ArrowLeft: level[level.indexOf(from) - 1],
    ArrowRight: level[level.indexOf(from) + 1],
  }[key];
  to?.link.focus();
}

// Keys.

const ROWS = ".rows tbody tr, .threads summary, .suspect";

function focusRow(row) {
  (row?.matches("summary") ? row : row && one("a[href]:not(.twisty), summary", row))?.focus();
}

function moveInRows(step) {
  const rows = all(ROWS).filter((row) => row.matches("summary") || one("a[href], summary", row));
  focusRow(rows[Math.max(rows.indexOf(document.activeElement.closest(ROWS)) + step, 0)]);
}

// press acts on a key, and reports whether it had a use for it.
function press(key, target) {
  const twisty = target.closest("#tree tr")?.querySelector(".twisty");
  if (key.startsWith("Arrow") && target.closest("#chart")) moveInChart(target, key);
  else if (twisty && key === (twisty.ariaExpanded === "true" ? "ArrowLeft" : "ArrowRight")) toggle(twisty);
  else if (key === "Escape" && zoomedCell()) location.hash = zoomedCell().parent?.link.getAttribute("href") ?? "zoom-out";
  else if (key === "/" && one("[type=search]")) (one("#search") ?? one("[type=search]")).focus();
  else if (key === "j" || key === "k") moveInRows(key === "j" ? 1 : -1);
  else if (key === "[" || key === "]") one(key === "[" ? "[rel=prev]" : "[rel=next]")?.click();
  else if (key === "t") switchTheme();
  else if (/^[1-9]$/.test(key)) all(".masthead nav a")[key - 1]?.click();
  else return false;
  return true;
}

const modified = (event) => event.ctrlKey || event.metaKey || event.altKey;

addEventListener("keydown", (event) => {
  if (event.target.matches("[type=search]")) {
    if (event.key === "Escape") event.target.blur();
  } else if (!modified(event) && press(event.key, event.target)) {
    event.preventDefault();
  }
});

addEventListener("click", async (event) => {
  const target = event.target.closest("#theme, [data-copy], .twisty, .more a, a[data-swap]");
  if (!target || modified(event) || event.shiftKey) return;
  event.preventDefault();
  if (target.matches("#theme")) {
    switchTheme();
  } else if (target.matches("[data-copy]")) {
    getSelection().selectAllChildren(target.previousElementSibling);
    await navigator.clipboard.writeText(target.previousElementSibling.textContent);
    target.textContent = "Copied";
  } else if (target.matches("[data-swap]")) {
    const toTop = target.closest(".pager") && !target.closest(".columns");
    await go(target.href);
    if (toTop) scrollTo(0, 0);
  } else {
    toggle(target);
  }
});

let typing;

addEventListener("submit", (event) => {
  if (!event.target.matches("[data-swap]")) return;
  event.preventDefault();
  clearTimeout(typing);
  go(formURL(event.target), true);
});

addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  if (target.type === "checkbox") target.form.requestSubmit();
  if (!target.form?.matches("[data-typing]")) return;
  typing = setTimeout(() => {
    // One search is one step of the history, however many letters it has.
    const url = formURL(target.form);
    load(url, () => history[history.state?.typed ? "replaceState" : "pushState"]({ typed: true }, "", url), true);
  }, TYPING_PAUSE);
});

for (const type of ["mouseover", "focusin"]) addEventListener(type, (event) => point(event.target.closest?.("#chart a")));
addEventListener("popstate", () => currentView() !== shownView && load(location.href));
addEventListener("hashchange", zoom);
addEventListener("resize", zoom);
addEventListener("DOMContentLoaded", prepare);

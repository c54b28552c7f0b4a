// Makes a page interactive: filters and sorts the lists of JVMs, copies options, and updates a live page in place.
//
// The page is complete without this script. Text from logs reaches it only through the DOM, and is never parsed as
// markup or code. All listeners are on the document, so they also serve the elements that an update adds.

/** The shortest time between two updates is this multiple of the duration of the last request. */
const UPDATE_DELAY_FACTOR = 5;
const UPDATE_TIMEOUT_MILLIS = 15_000;
const COPY_CONFIRMATION_MILLIS = 1500;
/** Sorts an empty cell after any text. */
const LAST_TEXT = "\uffff";
const COLLATOR = new Intl.Collator("en", { numeric: true });

/**
 * The selected order of each list, by the id of its table.
 * @type {Map<string, {columnIndex: number, direction: string}>}
 */
const sortOrders = new Map();

/**
 * Sorts the rows of `table` by its selected order. Cells are compared by `data-sort` if they have it, else by text.
 * @param {HTMLTableElement} table
 */
function sortRows(table) {
  const order = sortOrders.get(table.id);
  if (!order) return;
  for (const heading of table.querySelectorAll("th")) {
    heading.ariaSort = heading.cellIndex === order.columnIndex ? order.direction : null;
  }
  const sign = order.direction === "ascending" ? 1 : -1;
  const entries = Array.from(table.tBodies[0].rows, (row) => {
    const cell = row.cells[order.columnIndex];
    return { row, value: Number(cell.dataset.sort), text: cell.textContent || LAST_TEXT };
  });
  entries.sort((left, right) => {
    const difference = left.value - right.value;
    return sign * (Number.isNaN(difference) ? COLLATOR.compare(left.text, right.text) : difference);
  });
  table.tBodies[0].append(...entries.map((entry) => entry.row));
}

/**
 * Selects the column of `heading` as the order of its table, or reverses the order if that column is selected.
 * @param {HTMLTableCellElement} heading
 */
function selectSortColumn(heading) {
  const table = heading.closest("table");
  if (!table) return;
  const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : "descending" in heading.dataset;
  sortOrders.set(table.id, { columnIndex: heading.cellIndex, direction: isDescending ? "descending" : "ascending" });
  sortRows(table);
}

/**
 * Hides the rows of `root` that lack a word of the filter, and writes the number of the others.
 * @param {Document} root
 */
function filterRows(root) {
  const input = document.querySelector("#filter");
  const output = root.querySelector("#filter-result");
  if (!(input instanceof HTMLInputElement) || !output) return;
  const words = input.value.toLowerCase().match(/\S+/g) ?? [];
  const rows = [...root.querySelectorAll(".jvms tbody tr")];
  let matchCount = 0;
  for (const row of rows) {
    const text = Array.from(row.children, (cell) => cell.textContent.toLowerCase()).join(" ");
    const isMatch = words.every((word) => text.includes(word));
    row.toggleAttribute("hidden", !isMatch);
    matchCount += Number(isMatch);
  }
  output.textContent = words.length > 0 ? `${matchCount} of ${rows.length} match` : "";
}

/**
 * Copies the text of the element before `button`. `navigator.clipboard` would need HTTPS.
 * @param {HTMLButtonElement} button
 */
function copyOptions(button) {
  if (!button.previousElementSibling) return;
  getSelection()?.selectAllChildren(button.previousElementSibling);
  if (!document.execCommand("copy")) return;
  getSelection()?.removeAllRanges();
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), COPY_CONFIRMATION_MILLIS);
}

/**
 * Makes `current` equal to `next` with few changes, so that focus, selection and scroll positions are kept.
 *
 * Children are paired by id, and otherwise by order. An element with `data-chart` keeps its children, which the
 * charts' script owns, and a `details` element stays open or closed.
 * @param {Element} current
 * @param {Element} next
 */
function patchElement(current, next) {
  for (const name of new Set([...current.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === current.getAttribute(name)) continue;
    if (value === null) current.removeAttribute(name);
    else current.setAttribute(name, value);
  }
  if (current.hasAttribute("data-chart")) return;

  const childrenById = new Map(Array.from(current.children, (child) => [child.id, child]));
  const anonymousChildren = [...current.childNodes].filter((child) => !getNodeId(child));
  const children = Array.from(next.childNodes, (nextChild) => {
    const id = getNodeId(nextChild);
    const child = id ? childrenById.get(id) : anonymousChildren.shift();
    if (child?.nodeName !== nextChild.nodeName) return nextChild;
    if (child instanceof Element && nextChild instanceof Element) {
      if (!child.isEqualNode(nextChild)) patchElement(child, nextChild);
    } else if (child.nodeValue !== nextChild.nodeValue) {
      child.nodeValue = nextChild.nodeValue;
    }
    return child;
  });
  const retainedChildren = new Set(children);
  for (const child of Array.from(current.childNodes)) {
    if (!retainedChildren.has(child)) child.remove();
  }
  let cursor = current.firstChild;
  for (const child of children) {
    if (child === cursor) cursor = cursor.nextSibling;
    else current.insertBefore(child, cursor);
  }
}

/**
 * @param {Node} node
 * @returns {string} The id of `node`, which is empty unless it is an element with one.
 */
function getNodeId(node) {
  return node instanceof Element ? node.id : "";
}

/** Requests the page again, and applies the changes. Throws if the exporter does not return it. */
async function updatePage() {
  // `fetch` rejects a URL with credentials, so this one is built without them.
  const url = location.origin + location.pathname + location.search;
  const response = await fetch(url, { signal: AbortSignal.timeout(UPDATE_TIMEOUT_MILLIS) });
  if (!response.ok) throw new Error(`status ${response.status}`);
  const nextDocument = new DOMParser().parseFromString(await response.text(), "text/html");
  if (nextDocument.querySelector("#incomplete") && document.querySelector("article")) throw new Error("read timeout");
  nextDocument.querySelectorAll("table").forEach(sortRows);
  filterRows(nextDocument);
  const focusedElement = document.activeElement;
  patchElement(document.body, nextDocument.body);
  document.title = nextDocument.title;
  // Moving a row takes the focus from its link.
  if (focusedElement instanceof HTMLElement) focusedElement.focus({ preventScroll: true });
  document.dispatchEvent(new Event("page-updated"));
}

/**
 * Updates the page while it is visible, at most once in `intervalMillis`. Shows a notice while that fails.
 * @param {number} intervalMillis
 */
async function keepPageUpdated(intervalMillis) {
  let delayMillis = intervalMillis;
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, delayMillis));
    if (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    const startMillis = performance.now();
    try {
      await updatePage();
      delayMillis = Math.max(intervalMillis, UPDATE_DELAY_FACTOR * (performance.now() - startMillis));
    } catch {
      document.querySelector("#update-error")?.removeAttribute("hidden");
      delayMillis = intervalMillis;
    }
  }
}

document.documentElement.classList.add("scripted");
document.addEventListener("input", () => filterRows(document));
// The browser restores the filter's text when the user comes back to the page.
addEventListener("pageshow", () => filterRows(document));
document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element)) return;
  const heading = event.target.closest(".jvms th");
  const copyButton = event.target.closest("button.copy");
  if (heading instanceof HTMLTableCellElement) selectSortColumn(heading);
  if (copyButton instanceof HTMLButtonElement) copyOptions(copyButton);
});
if (document.body.dataset.updateSeconds) {
  void keepPageUpdated(1000 * Number(document.body.dataset.updateSeconds));
}

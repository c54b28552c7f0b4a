// Draws the charts of each element with `data-chart` once it is near the viewport, and handles their input.
//
// uPlot provides the scales, the axes and the shared cursor. A `ChartGroup` owns the visible range of one JVM's
// charts, so the range outlasts an update of the data. Tooltips are filled with `textContent` only.

/** The distance in CSS pixels up to which an item gets a tooltip. */
const TOOLTIP_DISTANCE = 40;
/** A shorter drag, in CSS pixels, is a click. */
const MIN_DRAG_DISTANCE = 6;
const MIN_VISIBLE_SECONDS = 0.01;
/** The width in CSS pixels that the label of a time tick needs. */
const TIME_TICK_WIDTH = 80;

/**
 * Appends a new element to `parent`, and returns it.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
function appendElement(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

/** @param {string} name A custom property of the style sheet, without its dashes. */
function getColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** One chart, with its caption and tooltip. */
class Chart {
  /** @type {ChartItem[]} The items within the visible range. */
  items = [];
  /** The ticks of the vertical axis. */
  ticks = [1, 10];
  /** @type {ChartItem | undefined} The item that has the tooltip. */
  selectedItem;

  /**
   * @param {ChartGroup} group
   * @param {ChartKind} kind
   */
  constructor(group, kind) {
    this.group = group;
    this.kind = kind;
    this.figure = appendElement(group.element, "figure", { tabIndex: 0 });
    const caption = appendElement(this.figure, "figcaption");
    appendElement(caption, "b", { textContent: kind.title });
    this.legend = appendElement(caption, "span", { className: "legend" });
    this.plot = new uPlot(this.buildOptions(), [[], []], this.figure);
    this.marker = appendElement(this.plot.over, "div", { className: "marker", hidden: true });
    this.tooltip = appendElement(this.figure, "div", { className: "tooltip", role: "tooltip", hidden: true });
    this.tooltip.ariaLive = "polite";
    this.addPointerListeners();
    this.figure.addEventListener("keydown", (event) => this.handleKey(event));
    this.figure.addEventListener("blur", () => this.selectItem(undefined));
  }

  /** @returns {uPlot.Options} */
  buildOptions() {
    const { group, kind } = this;
    /** @type {uPlot.Axis} */
    const axisStyle = {
      font: "12px system-ui, sans-serif",
      stroke: () => getColor("muted"),
      grid: { stroke: () => getColor("line"), width: 1 },
      ticks: { show: false },
      // uPlot omits an axis if none of its own increments fits, although `splits` does not use them.
      space: 1e-9,
      incrs: [1e15],
    };
    return {
      width: group.element.clientWidth,
      height: kind.height,
      padding: [8, 24, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false, y: false }, sync: { key: group.element.id } },
      series: [{}, { paths: () => null, points: { show: false } }],
      scales: {
        x: { time: false, range: () => [group.getRange().min, group.getRange().max] },
        y: { distr: kind.isLogarithmic ? 3 : 1, range: () => [this.ticks[0], this.ticks.at(-1) ?? 1] },
      },
      axes: [
        {
          ...axisStyle,
          size: 26,
          splits: (plot) => listTimeTicks(group.data.clock, group.getRange(), plot.width / TIME_TICK_WIDTH - 1),
          values: (_, ticks) => formatTimeTicks(group.data.clock, ticks),
        },
        {
          ...axisStyle,
          size: 68,
          splits: () => this.ticks,
          filter: (_, ticks) => ticks,
          values: (_, ticks) => ticks.map(kind.formatTick),
        },
      ],
      hooks: { draw: [(plot) => this.drawContent(plot)] },
    };
  }

  /** Applies the group's data and range, and the present width. */
  redraw() {
    const { data } = this.group;
    const { min, max } = this.group.getRange();
    const allItems = this.kind.listItems(data);
    this.figure.hidden = allItems.length === 0;
    if (this.figure.hidden) return;
    this.items = allItems.filter((item) => min <= item.position && item.position <= max);
    const scaledItems = this.items.length > 0 ? this.items : allItems;
    const comparedItems = this.group.zoom ? [] : this.group.comparedData.flatMap(this.kind.listItems);
    const values = [...scaledItems, ...comparedItems].map((item) => item.value);
    this.ticks = this.kind.listTicks([data, ...this.group.comparedData], values);
    this.legend.replaceChildren();
    for (const [colorName, textContent] of this.kind.listLegend(data)) {
      const entry = appendElement(this.legend, "span", { className: colorName, textContent });
      entry.style.setProperty("--swatch", `var(--${colorName})`);
    }
    this.plot.batch(() => {
      this.plot.setSize({ width: this.group.element.clientWidth, height: this.kind.height });
      this.plot.setData([
        [min, max],
        [this.ticks[0], this.ticks[1]],
      ]);
    });
    const { position, value } = this.selectedItem ?? {};
    this.selectItem(this.items.find((item) => item.position === position && item.value === value));
  }

  /**
   * Shades the times in which no JVM ran, and draws the items.
   * @param {uPlot} plot
   */
  drawContent(plot) {
    const { ctx: context, bbox } = plot;
    const getX = (/** @type {number} */ position) => plot.valToPos(position, "x", true);
    const getY = (/** @type {number} */ value) => plot.valToPos(value, "y", true);
    const { data } = this.group;
    context.save();
    context.beginPath();
    context.rect(bbox.left, 0, bbox.width, bbox.top + bbox.height + 4 * devicePixelRatio);
    context.clip();
    context.fillStyle = getColor("gap");
    let coveredEnd = data.runs[0].max;
    for (const run of data.runs.slice(1)) {
      const width = getX(run.min) - getX(coveredEnd);
      if (width >= 0) context.fillRect(getX(coveredEnd), bbox.top, Math.max(width, 2), bbox.height);
      coveredEnd = Math.max(coveredEnd, run.max);
    }
    context.lineWidth = 1.25 * devicePixelRatio;
    context.lineJoin = "round";
    this.kind.drawItems(data, { context, getX, getY, getColor });
    context.restore();
  }

  /** Makes a mouse, pen or finger show tooltips, and zoom by dragging. uPlot's own drag supports only a mouse. */
  addPointerListeners() {
    const { plot } = this;
    /** @type {number | undefined} */
    let dragStart;
    const getOffset = (/** @type {PointerEvent} */ event) =>
      Math.min(Math.max(event.offsetX, 0), plot.over.clientWidth);
    const endDrag = () => {
      dragStart = undefined;
      plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    };
    plot.over.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      dragStart = getOffset(event);
      plot.over.setPointerCapture(event.pointerId);
      this.selectNearestItem(event);
    });
    plot.over.addEventListener("pointermove", (event) => {
      if (dragStart === undefined) return this.selectNearestItem(event);
      const left = Math.min(dragStart, getOffset(event));
      const width = Math.abs(getOffset(event) - dragStart);
      plot.setSelect({ left, top: 0, width, height: plot.over.clientHeight }, false);
    });
    plot.over.addEventListener("pointerup", (event) => {
      const offsets = [dragStart ?? getOffset(event), getOffset(event)].toSorted((left, right) => left - right);
      endDrag();
      if (offsets[1] - offsets[0] < MIN_DRAG_DISTANCE) return;
      this.selectItem(undefined);
      this.group.setZoom({ min: plot.posToVal(offsets[0], "x"), max: plot.posToVal(offsets[1], "x") });
    });
    plot.over.addEventListener("pointercancel", endDrag);
    plot.over.addEventListener("pointerleave", (event) => {
      if (event.pointerType === "mouse") this.selectItem(undefined);
    });
    plot.over.addEventListener("dblclick", () => this.group.setZoom(undefined));
  }

  /**
   * Moves the tooltip with the arrow keys, Home and End, zooms with + and -, and resets the zoom with Escape.
   * @param {KeyboardEvent} event
   */
  handleKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { items, selectedItem, group } = this;
    const index = selectedItem ? items.indexOf(selectedItem) : -1;
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      ArrowRight: () => this.selectItem(items[index + 1] ?? selectedItem),
      ArrowLeft: () => this.selectItem(index < 0 ? items.at(-1) : (items[index - 1] ?? selectedItem)),
      Home: () => this.selectItem(items[0]),
      End: () => this.selectItem(items.at(-1)),
      "+": () => group.scaleZoom(0.5, selectedItem?.position),
      "-": () => group.scaleZoom(2, selectedItem?.position),
      Escape: () => group.setZoom(undefined),
    };
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  /** @param {PointerEvent} event */
  selectNearestItem(event) {
    let nearestItem;
    let minDistance = TOOLTIP_DISTANCE;
    for (const item of this.items) {
      const verticalDistance = (this.plot.valToPos(item.value, "y") - event.offsetY) * this.kind.verticalWeight;
      const distance = Math.hypot(this.plot.valToPos(item.position, "x") - event.offsetX, verticalDistance);
      if (distance < minDistance) {
        nearestItem = item;
        minDistance = distance;
      }
    }
    this.selectItem(nearestItem);
  }

  /**
   * Marks `item`, and shows its tooltip within the width of the chart. Hides both if `item` is undefined.
   * @param {ChartItem | undefined} item
   */
  selectItem(item) {
    const { plot, marker, tooltip, figure } = this;
    this.selectedItem = item;
    marker.hidden = !item;
    tooltip.hidden = !item;
    if (!item) return;
    marker.style.left = `${plot.valToPos(item.position, "x")}px`;
    marker.style.top = `${plot.valToPos(item.value, "y")}px`;
    tooltip.replaceChildren();
    for (const textContent of item.describe().filter(Boolean)) appendElement(tooltip, "div", { textContent });
    const markerBox = marker.getBoundingClientRect();
    const figureBox = figure.getBoundingClientRect();
    const left = markerBox.left - figureBox.left - tooltip.offsetWidth / 2;
    tooltip.style.left = `${Math.max(Math.min(left, figureBox.width - tooltip.offsetWidth), 0)}px`;
    const isAbove = markerBox.top > tooltip.offsetHeight + 8;
    const top = isAbove ? markerBox.top - tooltip.offsetHeight - 6 : markerBox.bottom + 6;
    tooltip.style.top = `${top - figureBox.top}px`;
  }
}

/** The charts of one JVM, which show the same range. */
class ChartGroup {
  /** @type {AxisRange | undefined} The selected range. Without one, the charts show all data. */
  zoom;

  /** @param {HTMLElement} element The element with `data-chart`. */
  constructor(element) {
    this.element = element;
    this.json = element.dataset.chart ?? "";
    this.data = decodeChartData(this.json);
    const comparedElements = element.closest(".compared-charts")?.querySelectorAll("[data-chart]") ?? [];
    /** The data of the charts beside these, which share their vertical scales. */
    this.comparedData = Array.from(comparedElements, (other) =>
      decodeChartData(other.getAttribute("data-chart") ?? ""),
    );
    const toolbar = appendElement(element, "div", { className: "toolbar" });
    this.rangeOutput = appendElement(toolbar, "span", { className: "range muted" });
    const buttons = appendElement(toolbar, "span", { className: "toolbar" });
    appendElement(buttons, "button", { textContent: "Zoom in", onclick: () => this.scaleZoom(0.5) });
    appendElement(buttons, "button", { textContent: "Zoom out", onclick: () => this.scaleZoom(2) });
    appendElement(buttons, "button", { textContent: "Reset zoom", onclick: () => this.setZoom(undefined) });
    this.charts = [PAUSE_CHART, HEAP_CHART, OVERHEAD_CHART].map((kind) => new Chart(this, kind));
    this.redraw();
    this.resizeObserver = new ResizeObserver(() => this.redraw());
    this.resizeObserver.observe(toolbar);
  }

  getRange() {
    return this.zoom ?? this.data.extent;
  }

  /** @param {AxisRange | undefined} range */
  setZoom(range) {
    this.zoom = range && { min: range.min, max: Math.max(range.max, range.min + MIN_VISIBLE_SECONDS) };
    this.redraw();
  }

  /**
   * Multiplies the width of the visible range by `factor`, and keeps the range within the data.
   * @param {number} factor
   * @param {number} [center] By default, the present center.
   */
  scaleZoom(factor, center) {
    const { min, max } = this.getRange();
    const { extent } = this.data;
    const width = (max - min) * factor;
    const start = Math.min(Math.max((center ?? (min + max) / 2) - width / 2, extent.min), extent.max - width);
    this.setZoom(width < extent.max - extent.min ? { min: start, max: start + width } : undefined);
  }

  /** Redraws the charts if an update of the page has changed `data-chart`. */
  reloadData() {
    const json = this.element.dataset.chart ?? "";
    if (json === this.json) return;
    this.json = json;
    this.data = decodeChartData(json);
    this.redraw();
  }

  redraw() {
    const { clock, runs, extent } = this.data;
    const { min, max } = this.zoom ?? { min: runs[0].min, max: runs.at(-1)?.max ?? extent.max };
    const bounds = [Math.max(min, 0), max].map((position) => formatPosition(clock, position));
    this.rangeOutput.textContent = `${this.zoom ? "Zoomed: " : ""}${bounds.join(" to ")}`;
    for (const chart of this.charts) chart.redraw();
  }

  /** Removes the listeners that are not on the group's own elements. */
  destroy() {
    this.resizeObserver.disconnect();
    for (const chart of this.charts) chart.plot.destroy();
  }
}

/** @type {Map<Element, ChartGroup>} */
const chartGroups = new Map();

/** @param {Element} element */
function createChartGroup(element) {
  if (element instanceof HTMLElement && !chartGroups.has(element)) chartGroups.set(element, new ChartGroup(element));
}

const viewportObserver = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => createChartGroup(entry.target)),
  { rootMargin: "100% 0px" },
);

/** Makes `chartGroups` match the page. The first three are drawn at once, and the others on approach. */
function updateChartGroups() {
  for (const [element, group] of chartGroups) {
    if (element.isConnected) {
      group.reloadData();
    } else {
      group.destroy();
      chartGroups.delete(element);
    }
  }
  document.querySelectorAll("[data-chart]").forEach((element, index) => {
    if (index < 3) createChartGroup(element);
    else viewportObserver.observe(element);
  });
}

document.addEventListener("page-updated", updateChartGroups);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  for (const group of chartGroups.values()) group.redraw();
});
updateChartGroups();

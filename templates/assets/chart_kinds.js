// Defines the three charts: their vertical scales, how they draw their items, and what a tooltip says about an item.

/**
 * @typedef {object} ChartItem One pause, collection or interval that can have a tooltip.
 * @property {number} position
 * @property {number} value
 * @property {() => string[]} describe Returns the lines of the tooltip.
 *
 * @typedef {object} ChartKind
 * @property {string} title
 * @property {number} height In CSS pixels.
 * @property {boolean} isLogarithmic
 * @property {number} verticalWeight How much the vertical distance counts in finding the item nearest to the pointer.
 * @property {(data: ChartData) => ChartItem[]} listItems
 * @property {(data: ChartData) => [string, string][]} listLegend Returns each entry's color name and text.
 * @property {(dataSets: ChartData[], values: number[]) => number[]} listTicks The first and last tick bound the scale.
 * @property {(value: number) => string} formatTick
 * @property {(data: ChartData, canvas: ChartCanvas) => void} drawItems
 *
 * @typedef {object} ChartCanvas Draws in device pixels.
 * @property {CanvasRenderingContext2D} context
 * @property {(position: number) => number} getX
 * @property {(value: number) => number} getY
 * @property {(name: string) => string} getColor Returns the style sheet's `--name`.
 */

/** The kinds of pause, in the order of drawing. */
const PAUSE_KINDS = ["young", "mixed", "cycle", "degenerated", "full"];
/** A logarithmic scale has no zero, so a shorter pause is drawn at this duration. */
const MIN_DRAWN_SECONDS = 1e-6;

/**
 * Returns ticks from 0 to at least `maxValue`, whose distance is the smallest sufficient one of `steps`.
 * @param {number} maxValue
 * @param {number[]} steps
 */
function listLinearTicks(maxValue, steps) {
  const step = steps.find((candidate) => 4 * candidate >= maxValue) ?? maxValue;
  return Array.from({ length: Math.max(Math.ceil(maxValue / step), 1) + 1 }, (_, index) => index * step);
}

/**
 * Fills a circle, or strokes a ring around one, whose radius is in CSS pixels.
 * @param {ChartCanvas} canvas
 * @param {{position: number, value: number, radius: number, style: "fill" | "stroke"}} mark
 */
function drawCircle({ context, getX, getY }, { position, value, radius, style }) {
  context.beginPath();
  context.arc(getX(position), getY(value), radius * devicePixelRatio, 0, 2 * Math.PI);
  context[style]();
}

/** @type {ChartKind} */
const PAUSE_CHART = {
  title: "Pauses over time",
  height: 220,
  isLogarithmic: true,
  verticalWeight: 1,
  listItems: (data) =>
    data.pauses.map(({ position, duration, label, gcId, uptime }) => ({
      position,
      value: Math.max(duration, MIN_DRAWN_SECONDS),
      describe: () => [
        `${formatExactDuration(duration)} ${label.name}`,
        label.cause,
        label.call_site ?? "",
        formatPosition(data.clock, uptime ?? position) + (gcId === null ? "" : `, GC(${gcId})`),
      ],
    })),
  listLegend(data) {
    const kinds = PAUSE_KINDS.filter((kind) => data.pauses.some((pause) => pause.label.kind === kind));
    if (data.pauses.some((pause) => pause.label.is_explicit)) kinds.push("explicit");
    return kinds.map((kind) => [kind, kind]);
  },
  listTicks(_, values) {
    // The margin keeps a pause of exactly 1 s off the edge.
    const exponents = values.map(Math.log10);
    const first = Math.floor(Math.min(...exponents) - 0.05);
    const last = Math.ceil(Math.max(...exponents) + 0.05);
    return Array.from({ length: last - first + 1 }, (__, index) => Number(`1e${first + index}`));
  },
  formatTick: formatRoundedDuration,
  drawItems(data, canvas) {
    const radius = data.pauses.length > 500 ? 2 : 3;
    canvas.context.strokeStyle = canvas.getColor("explicit");
    for (const kind of PAUSE_KINDS) {
      canvas.context.fillStyle = canvas.getColor(kind);
      for (const { position, duration, label } of data.pauses) {
        if (label.kind !== kind) continue;
        const value = Math.max(duration, MIN_DRAWN_SECONDS);
        drawCircle(canvas, { position, value, radius, style: "fill" });
        if (label.is_explicit) drawCircle(canvas, { position, value, radius: radius + 2.5, style: "stroke" });
      }
    }
  },
};

/** @type {ChartKind} */
const HEAP_CHART = {
  title: "Heap",
  height: 170,
  isLogarithmic: false,
  verticalWeight: 0,
  listItems: (data) =>
    data.heap.map(({ position, before, after, live }) => ({
      position,
      value: Math.max(before, after),
      describe: () => [
        `${formatSize(before)} before, ${formatSize(after)} after`,
        live === null ? "" : `live set ${formatSize(live)}`,
        formatPosition(data.clock, position),
      ],
    })),
  listLegend(data) {
    /** @type {[string, string][]} */
    const entries = [
      ["before", "before GC"],
      ["after", "after GC"],
    ];
    if (data.heap.some((point) => point.live !== null)) entries.push(["live", "live set"]);
    return entries;
  },
  listTicks(dataSets, values) {
    const steps = Array.from({ length: 50 }, (_, index) => 2 ** (10 + index));
    // A maximum far above the occupancy would flatten the lines.
    const peak = Math.max(...values);
    const maxHeapBytes = Math.max(...dataSets.map((data) => data.maxHeapBytes ?? 0));
    return listLinearTicks(Math.max(peak, Math.min(maxHeapBytes, 2 * peak)), steps);
  },
  formatTick: formatSize,
  drawItems(data, canvas) {
    const { context, getX, getY, getColor } = canvas;
    for (const field of /** @type {const} */ (["before", "after"])) {
      context.strokeStyle = getColor(field);
      context.fillStyle = getColor(field);
      context.beginPath();
      data.heap.forEach((point, index) => {
        const isSameRun = data.heap[index - 1]?.runIndex === point.runIndex;
        context[isSameRun ? "lineTo" : "moveTo"](getX(point.position), getY(point[field]));
      });
      context.stroke();
      // A run with one collection has no line.
      const radius = data.heap.length > 100 ? 0.75 : 2;
      for (const point of data.heap) {
        drawCircle(canvas, { position: point.position, value: point[field], radius, style: "fill" });
      }
    }
    context.fillStyle = getColor("live");
    for (const { position, live } of data.heap) {
      if (live !== null) drawCircle(canvas, { position, value: live, radius: 2, style: "fill" });
    }
  },
};

/** @type {ChartKind} */
const OVERHEAD_CHART = {
  title: "Overhead",
  height: 130,
  isLogarithmic: false,
  verticalWeight: 0,
  listItems: (data) =>
    data.overhead.map(({ position, start, end, ratio }) => ({
      position,
      value: ratio,
      describe: () => [
        `${formatPercentage(ratio)} stopped or stalled`,
        `in ${formatRoundedDuration(end - start)} from ${formatPosition(data.clock, start)}`,
      ],
    })),
  listLegend: () => [["overhead", "stopped or stalled"]],
  listTicks: (_, values) =>
    listLinearTicks(Math.max(...values), [0.0001, 0.00025, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25]),
  formatTick: formatPercentage,
  drawItems(data, { context, getX, getY, getColor }) {
    context.fillStyle = getColor("overhead");
    for (const { start, end, ratio } of data.overhead) {
      const left = Math.round(getX(start));
      const height = Math.max(getY(0) - getY(ratio), 1);
      context.fillRect(left, getY(0) - height, Math.max(Math.round(getX(end)) - left, 1), height);
    }
  },
};

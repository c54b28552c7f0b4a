// Decodes the `data-chart` attribute that `src/render/html/chart_json.rs` writes, and formats its values.
//
// A position is in seconds on the JVM's axis. Durations are in seconds, and sizes in bytes.

/**
 * @typedef {"wall_clock" | "uptime" | "event_count"} AxisClock
 * @typedef {{min: number, max: number}} AxisRange
 * @typedef {{kind: string, name: string, cause: string, is_explicit: boolean, call_site: ?string}} PauseLabel
 * @typedef {{position: number, duration: number, label: PauseLabel, gcId: ?number, uptime: ?number}} ChartPause
 * @typedef {{position: number, before: number, after: number, live: ?number, runIndex: number}} HeapPoint
 * @typedef {{position: number, start: number, end: number, ratio: number}} OverheadBar
 *
 * @typedef {object} ChartData
 * @property {AxisClock} clock
 * @property {AxisRange} extent
 * @property {AxisRange[]} runs
 * @property {ChartPause[]} pauses
 * @property {HeapPoint[]} heap
 * @property {?number} maxHeapBytes
 * @property {OverheadBar[]} overhead
 *
 * @typedef {object} EncodedChartData Positions are in milliseconds after `origin`, and heap sizes in KiB.
 * @property {AxisClock} clock
 * @property {number} origin
 * @property {[number, number][]} runs
 * @property {PauseLabel[]} labels
 * @property {[number, number, number, ?number, ?number][]} pauses
 * @property {[number, number, number, ?number][]} heap
 * @property {?number} max_heap_bytes
 * @property {[number, number, number][]} overhead
 */

const SECONDS_PER_DAY = 86_400;
/** The distances between the ticks of a time axis, in seconds. Each divides a day, or is a multiple of one. */
const TIME_STEPS = [
  0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200,
  10_800, 21_600, 43_200, 86_400, 172_800, 604_800, 2_592_000,
];

/**
 * @param {string} json The value of a `data-chart` attribute.
 * @returns {ChartData}
 */
function decodeChartData(json) {
  /** @type {EncodedChartData} */
  const encoded = JSON.parse(json);
  const decodePosition = (/** @type {number} */ millis) => (encoded.origin + millis) / 1000;
  const runs = encoded.runs.map(([start, end]) => ({ min: decodePosition(start), max: decodePosition(end) }));
  const start = runs[0].min;
  const end = Math.max(...runs.map((run) => run.max));
  const margin = Math.max(end - start, 0.1) / 100;
  return {
    clock: encoded.clock,
    extent: { min: start - margin, max: end + margin },
    runs,
    pauses: encoded.pauses.map(([millis, micros, labelIndex, gcId, uptimeMillis]) => ({
      position: decodePosition(millis),
      duration: micros / 1e6,
      label: encoded.labels[labelIndex],
      gcId,
      uptime: uptimeMillis === null ? null : uptimeMillis / 1000,
    })),
    heap: encoded.heap.map(([millis, before, after, live]) => ({
      position: decodePosition(millis),
      before: before * 1024,
      after: after * 1024,
      live: live === null ? null : live * 1024,
      runIndex: encoded.runs.findLastIndex(([runStart], index) => runStart < millis || index === 0),
    })),
    maxHeapBytes: encoded.max_heap_bytes,
    overhead: encoded.overhead.map(([barStart, barEnd, partsPerMillion]) => ({
      position: decodePosition((barStart + barEnd) / 2),
      start: decodePosition(barStart),
      end: decodePosition(barEnd),
      ratio: partsPerMillion / 1e6,
    })),
  };
}

/** @param {number} value */
function formatThreeDigits(value) {
  return String(value >= 1000 ? Math.round(value) : Number(value.toPrecision(3)));
}

/** @param {number} seconds */
function formatRoundedDuration(seconds) {
  return seconds < 1 ? `${formatThreeDigits(seconds * 1000)} ms` : `${formatThreeDigits(seconds)} s`;
}

/** @param {number} seconds */
function formatExactDuration(seconds) {
  return seconds < 1 ? `${(seconds * 1000).toFixed(3)} ms` : `${seconds.toFixed(3)} s`;
}

/** @param {number} bytes */
function formatSize(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const unitIndex = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${formatThreeDigits(bytes / 1024 ** unitIndex)} ${units[unitIndex]}`;
}

/** @param {number} ratio */
function formatPercentage(ratio) {
  return `${formatThreeDigits(ratio * 100)}%`;
}

/**
 * Formats `position` as the tables format a timestamp.
 * @param {AxisClock} clock
 * @param {number} position
 */
function formatPosition(clock, position) {
  if (clock === "wall_clock") return new Date(Math.round(position * 1000)).toISOString().replace("T", " ");
  return clock === "uptime" ? `uptime ${position.toFixed(3)} s` : `event ${Math.round(position)}`;
}

/**
 * Returns at most `maxCount` evenly spaced round positions within `range`.
 * @param {AxisClock} clock
 * @param {AxisRange} range
 * @param {number} maxCount
 */
function listTimeTicks(clock, range, maxCount) {
  const minStep = Math.max((range.max - range.min) / maxCount, clock === "event_count" ? 1 : 0);
  const step = TIME_STEPS.find((candidate) => candidate >= minStep) ?? minStep;
  const firstIndex = Math.ceil(Math.max(range.min, 0) / step);
  const count = Math.floor(range.max / step) - firstIndex + 1;
  return Array.from({ length: count }, (_, index) => (firstIndex + index) * step);
}

/**
 * Formats `ticks` with the precision that their distance needs.
 * @param {AxisClock} clock
 * @param {number[]} ticks
 */
function formatTimeTicks(clock, ticks) {
  const step = ticks.length > 1 ? ticks[1] - ticks[0] : 1;
  return ticks.map((tick) => {
    if (clock === "event_count") return String(Math.round(tick));
    if (clock === "uptime") return formatUptimeTick(tick, step);
    const text = formatPosition(clock, tick);
    if (step >= SECONDS_PER_DAY || tick % SECONDS_PER_DAY === 0) return text.slice(5, 10);
    if (step >= 1) return text.slice(11, step >= 60 ? 16 : 19);
    const decimalCount = Math.ceil(-Math.log10(step) - 0.01);
    return text.slice(11, 20 + decimalCount);
  });
}

/**
 * @param {number} tick
 * @param {number} step The distance between two ticks.
 */
function formatUptimeTick(tick, step) {
  if (step >= SECONDS_PER_DAY) return `${Math.round(tick / SECONDS_PER_DAY)} d`;
  if (step >= 3600) return `${Math.round(tick / 3600)} h`;
  return step >= 60 ? `${Math.round(tick / 60)} min` : `${Number(tick.toFixed(3))} s`;
}

// Generates G1 and ZGC logs whose events lie at given ages before the present.

/** @typedef {{age: number, millis: number, title?: string, heap?: string}} PauseSpec `age` is in seconds. */

export const YOUNG_TITLE = "Young (Normal) (G1 Evacuation Pause)";
export const FULL_TITLE = "Full (G1 Compaction Pause)";
export const EXPLICIT_TITLE = "Full (System.gc())";

/** The log of one JVM. */
export class LogBuilder {
  text = "";
  nextGcId = 0;

  /**
   * @param {number} startAge The seconds since the JVM's start.
   * @param {string} [collector] If it is omitted, the log begins in mid-run.
   */
  constructor(startAge, collector) {
    this.now = Date.now();
    this.startAge = startAge;
    if (collector) this.addLine(startAge, "gc", `Using ${collector}`);
    else this.nextGcId = 5000;
  }

  /**
   * @param {number} age
   * @param {string} tags
   * @param {string} message
   */
  addLine(age, tags, message) {
    const date = new Date(this.now - 1000 * age).toISOString().replace("Z", "+0000");
    this.text += `[${date}][${(this.startAge - age).toFixed(3)}s][info][${tags}] ${message}\n`;
    return this;
  }

  /** @param {PauseSpec} pause */
  addPause({ age, millis, title = YOUNG_TITLE, heap = "300M->100M(1024M)" }) {
    const name = `GC(${this.nextGcId++}) Pause ${title}`;
    this.addLine(age + millis / 1000, "gc,start", name);
    return this.addLine(age, "gc", `${name} ${heap} ${millis.toFixed(3)}ms`);
  }

  /**
   * Adds `pause` every `interval` seconds, from `pause.age` down to `endAge`.
   * @param {PauseSpec} pause
   * @param {number} interval
   * @param {number} endAge
   */
  addPauses(pause, interval, endAge) {
    for (let age = pause.age; age >= endAge; age -= interval) this.addPause({ ...pause, age });
    return this;
  }

  /** @param {number} age */
  addExitLines(age) {
    this.addLine(age, "gc,heap,exit", "Heap");
    return this.addLine(age, "gc,heap,exit", " garbage-first heap   total 1048576K, used 102400K");
  }
}

/** Returns the log of a JVM that has had a 5 ms pause every 10 s for an hour, up to `endAge` seconds ago. */
export function buildHealthyLog(endAge = 1) {
  return new LogBuilder(3600, "G1").addPauses({ age: 3590, millis: 5 }, 10, endAge);
}

/** Returns a healthy log that has had a 2 s Full GC every 3 s for the last 3 minutes. */
export function buildStormLog() {
  return buildHealthyLog(190).addPauses({ age: 180, millis: 2000, title: FULL_TITLE, heap: "900M->500M(1024M)" }, 3, 1);
}

/** Returns a log in which four threads have stalled together for 1 s of every 5 s, for the last 3 minutes. */
export function buildStallLog() {
  const log = new LogBuilder(3600, "The Z Garbage Collector");
  for (let age = 180; age >= 1; age -= 5) {
    const gcId = log.nextGcId++;
    log.addLine(age + 1, "gc,phases", `GC(${gcId}) Pause Mark Start 0.020ms`);
    for (const thread of [1, 2, 3, 4]) log.addLine(age, "gc", `Allocation Stall (worker-${thread}) 1000.000ms`);
    log.addLine(age, "gc", `GC(${gcId}) Garbage Collection (Allocation Stall) 1024M(100%)->400M(39%)`);
  }
  return log;
}

/** Returns a healthy log that ends with Full GCs that free nothing. */
export function buildExhaustedLog() {
  const pause = { age: 20, millis: 300, title: FULL_TITLE, heap: "1022M->1021M(1024M)" };
  return buildHealthyLog(30).addPauses(pause, 1, 15);
}

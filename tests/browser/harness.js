// Runs the real binary and Chromium for one test. Everything that a test starts ends with it.
//
// GC_EXPORTER_BINARY is the binary, by default the debug build. CHROMIUM is the browser, by default the one on PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

/** @import { TestContext } from "node:test" */
/** @import { BrowserContextOptions, Locator, Page } from "playwright-core" */

export const PROJECT_DIRECTORY = path.resolve(import.meta.dirname, "../..");
const BINARY = path.resolve(process.env.GC_EXPORTER_BINARY ?? `${PROJECT_DIRECTORY}/target/debug/gc-exporter`);
const TEST_TIMEOUT_MILLIS = 30_000;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

/**
 * Calls `getValue` until it returns a truthy value, and returns that.
 * @template T
 * @param {string} description
 * @param {() => T | Promise<T>} getValue
 */
export async function waitUntil(description, getValue) {
  const deadline = Date.now() + TEST_TIMEOUT_MILLIS;
  for (;;) {
    const value = await getValue();
    if (value) return value;
    assert.ok(Date.now() < deadline, `timeout while waiting for ${description}`);
    await sleep(50);
  }
}

/** A temporary directory, and the processes and pages that use it. */
export class Fixture {
  /** @type {import("node:child_process").ChildProcess[]} */
  processes = [];

  /** @param {TestContext} context */
  constructor(context) {
    this.context = context;
    this.directory = fs.mkdtempSync(path.join(os.tmpdir(), "gc-exporter-browser-"));
    context.after(async () => {
      const runningProcesses = this.processes.filter((child) => child.kill("SIGKILL"));
      await Promise.all(runningProcesses.map((child) => once(child, "exit")));
      fs.rmSync(this.directory, { recursive: true });
    });
  }

  /**
   * Appends `text` to the file `name`. With `age`, sets its modification time to that many seconds ago.
   * @param {string} name
   * @param {string} text
   * @param {number} [age]
   */
  appendFile(name, text, age) {
    const file = path.join(this.directory, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.appendFileSync(file, text);
    if (age !== undefined) fs.utimesSync(file, Date.now() / 1000 - age, Date.now() / 1000 - age);
  }

  /**
   * @param {string} program
   * @param {string[]} programArguments
   */
  spawnProcess(program, programArguments) {
    const child = spawn(program, programArguments, {
      cwd: this.directory,
      env: { ...process.env, GC_EXPORTER_STATE_DIR: path.join(this.directory, "state") },
    });
    this.processes.push(child);
    return child;
  }

  /**
   * Starts the daemon on `address`, and waits until it is ready.
   * @param {string[]} daemonArguments
   */
  async startDaemon(daemonArguments, address = "127.0.0.1:0") {
    const child = this.spawnProcess(BINARY, ["--web.listen-address", address, ...daemonArguments]);
    let stderr = "";
    child.stderr.on("data", (chunk) => (stderr += chunk));
    const boundAddress = await waitUntil("the daemon to listen", () => {
      assert.equal(child.exitCode, null, stderr);
      return /address\W+(127\.0\.0\.1:\d+)/.exec(stderr)?.[1];
    });
    const url = `http://${boundAddress}/`;
    await waitUntil("readiness", async () => (await fetch(`${url}-/ready`)).ok);
    const stop = async () => {
      child.kill("SIGTERM");
      await once(child, "exit");
    };
    return { url, address: boundAddress, stop };
  }

  /**
   * Writes the HTML report for `reportArguments`, and returns its URL.
   * @param {string[]} reportArguments
   */
  writeReport(reportArguments) {
    const file = path.join(this.directory, "report.html");
    const options = { cwd: this.directory, maxBuffer: Infinity, stdio: /** @type {const} */ ("pipe") };
    fs.writeFileSync(file, execFileSync(BINARY, ["report", "--format", "html", ...reportArguments], options));
    return pathToFileURL(file).href;
  }

  /**
   * Opens `url`. The test fails if a script throws, the security policy blocks anything, or another URL is requested.
   * @param {string} url
   * @param {BrowserContextOptions} options
   */
  async openPage(url, options = {}) {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
    page.setDefaultTimeout(TEST_TIMEOUT_MILLIS);
    /** @type {string[]} */
    const errors = [];
    page.on("pageerror", (error) => errors.push(String(error.stack)));
    page.on("console", (message) => {
      if (!message.text().startsWith("Failed to load resource")) errors.push(message.text());
    });
    page.on("request", (request) => {
      if (!request.url().startsWith(url.split(/[?#]/)[0])) errors.push(`request for ${request.url()}`);
    });
    this.context.after(async () => {
      await page.close();
      assert.deepEqual(errors, []);
    });
    await page.goto(url);
    return page;
  }
}

/**
 * Returns the names in the visible rows of the table `tableId`.
 * @param {Page} page
 * @param {string} tableId
 */
export function listNames(page, tableId) {
  return page.locator(`#${tableId} tbody tr:not([hidden]) a`).allTextContents();
}

/**
 * Scrolls to the plot area of the chart `title`, and returns its box and its figure.
 * @param {Page | Locator} scope
 * @param {string} title
 */
export async function locatePlot(scope, title) {
  const figure = scope.locator("figure").filter({ hasText: title }).first();
  await figure.scrollIntoViewIfNeeded();
  const box = await figure.locator(".u-over").boundingBox();
  assert.ok(box, `the chart "${title}" is not visible`);
  return { figure, box };
}

/**
 * Drags the mouse across the chart of pauses, between two fractions of its width.
 * @param {Page} page
 * @param {number} start
 * @param {number} end
 */
export async function dragAcrossPauses(page, start, end) {
  const { box } = await locatePlot(page, "Pauses over time");
  await page.mouse.move(box.x + start * box.width, box.y + 50);
  await page.mouse.down();
  await page.mouse.move(box.x + end * box.width, box.y + 50, { steps: 3 });
  await page.mouse.up();
}

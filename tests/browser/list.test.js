// The daemon's list of JVMs: its ranking, filter, order and links.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Fixture, listNames, waitUntil } from "./harness.js";
import { FULL_TITLE, LogBuilder, buildExhaustedLog, buildHealthyLog, buildStallLog, buildStormLog } from "./logs.js";

const TWO_DAYS = 2 * 86_400;

/**
 * Writes the logs of 20 healthy JVMs, one for each kind of trouble, two dead JVMs and a file that is no GC log.
 * @param {Fixture} fixture
 */
function writeFleet(fixture) {
  for (let index = 0; index < 20; index++) fixture.appendFile(`healthy-${index}.log`, buildHealthyLog().text);
  fixture.appendFile("storm.log", buildStormLog().text);
  fixture.appendFile("stalls.log", buildStallLog().text);
  fixture.appendFile("exhausted.log", buildExhaustedLog().text);
  fixture.appendFile("frozen.log", buildHealthyLog(50).addLine(40, "gc,start", `GC(355) Pause ${FULL_TITLE}`).text, 40);
  const deadLog = new LogBuilder(TWO_DAYS + 100, "G1");
  deadLog.addPauses({ age: TWO_DAYS + 90, millis: 2900, title: FULL_TITLE }, 3, TWO_DAYS);
  fixture.appendFile("dead.log", deadLog.text, TWO_DAYS);
  fixture.appendFile("exited.log", buildHealthyLog(100).addExitLines(90).text);
  fixture.appendFile("junk.log", "hello\n");
}

/**
 * Starts the daemon on every log of `fixture`, and waits until its list has analysed all of them.
 * @param {Fixture} fixture
 * @param {string} [address]
 */
async function startDaemonForFleet(fixture, address) {
  const daemon = await fixture.startDaemon(["*.log"], address);
  await waitUntil("the analyses", async () => !(await (await fetch(daemon.url)).text()).includes("still being read"));
  return daemon;
}

test("list ranks frozen, exhausted and recent overhead first, and sets ended JVMs apart", async (context) => {
  const fixture = new Fixture(context);
  writeFleet(fixture);
  const daemon = await startDaemonForFleet(fixture);
  const page = await fixture.openPage(daemon.url);

  const names = await listNames(page, "running");
  assert.deepEqual(names.slice(0, 4), ["frozen.log", "exhausted.log", "storm.log", "stalls.log"]);
  assert.equal(names.at(-1), "dead.log");
  const rows = await page.locator("#running tbody tr").allInnerTexts();
  assert.match(rows[0], /Frozen: in a pause for \d\d/);
  assert.match(rows[2], /High overhead[^]*Full GC[^]*\b(39|40|41)(\.\d)?%/);
  // Four threads stall at the same time, which counts once.
  assert.match(rows[3], /stalls[^]*\b1[12](\.\d)?%/);
  assert.equal(await page.locator("#running tbody svg").count(), names.length);
  assert.match(await page.locator("#ended").innerText(), /exited\.log[^]*clean exit/);
  assert.match(await page.locator("#other-files").innerText(), /junk\.log[^]*it is text without/);
  assert.match(await page.locator("main").innerText(), /last 5 minutes/);

  await page.getByRole("link", { name: "frozen.log" }).click();
  assert.match(await page.locator(".state").innerText(), /^Frozen/);
  assert.doesNotMatch(await page.locator("main").innerText(), /No findings/);
});

test("filter and order are set by keyboard, and outlast an update", async (context) => {
  const fixture = new Fixture(context);
  writeFleet(fixture);
  const daemon = await startDaemonForFleet(fixture);
  const page = await fixture.openPage(daemon.url);

  await page.getByLabel("Filter").pressSequentially("HIGH over");
  assert.deepEqual(await listNames(page, "running"), ["storm.log", "stalls.log"]);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  assert.deepEqual(await listNames(page, "running"), ["stalls.log", "storm.log"]);
  await page.getByLabel("Filter").focus();

  fixture.appendFile("another-storm.log", buildStormLog().text);
  await waitUntil("the new row", async () => (await listNames(page, "running")).length === 3);
  assert.deepEqual(await listNames(page, "running"), ["another-storm.log", "stalls.log", "storm.log"]);
  assert.equal(await page.locator("input:focus").inputValue(), "HIGH over");
  await page.locator("#running").getByRole("button", { name: "Overhead" }).click();
  assert.equal((await listNames(page, "running")).at(-1), "stalls.log");
});

test("pages are the same after a restart, and say when the daemon is down", async (context) => {
  const fixture = new Fixture(context);
  writeFleet(fixture);
  const daemon = await startDaemonForFleet(fixture);
  const page = await fixture.openPage(daemon.url);
  const readContent = async () => {
    await page.goto(daemon.url);
    const names = await listNames(page, "running");
    const findings = await page.locator(".finding-title").allTextContents();
    await page.getByRole("link", { name: "storm.log" }).click();
    await page.locator("canvas").first().waitFor();
    const details = await page.locator("article > :not(.banner)").allInnerTexts();
    return { names, findings, details, chart: await page.locator(".charts").getAttribute("data-chart") };
  };
  const expected = await readContent();

  await daemon.stop();
  await page.getByRole("alert").waitFor();
  await startDaemonForFleet(fixture, daemon.address);
  await page.getByRole("alert").waitFor({ state: "hidden" });
  const actual = await readContent();
  // The healthy JVMs differ only by the few milliseconds between the writes of their logs.
  const omitHealthyNames = (/** @type {string[]} */ names) => names.map((name) => name.replace(/-\d+/, ""));
  assert.deepEqual(
    { ...actual, names: omitHealthyNames(actual.names) },
    { ...expected, names: omitHealthyNames(expected.names) },
  );
});

test("JVMs that share a name have their own pages, and an unknown name has a way back", async (context) => {
  const fixture = new Fixture(context);
  fixture.appendFile("a/gc.log", new LogBuilder(100, "G1").addPauses({ age: 57, millis: 5 }, 1, 1).text);
  fixture.appendFile("b&c/gc.log", new LogBuilder(100, "G1").addPauses({ age: 3, millis: 5 }, 1, 1).text);
  fixture.appendFile("config.yaml", 'sources:\n  - log: "{pod}/gc.log"\n    name: shop\n');
  const daemon = await fixture.startDaemon(["--config", "config.yaml"]);
  const page = await fixture.openPage(daemon.url);

  for (const [label, total] of [
    ["pod=a", "57 pauses"],
    ["pod=b&c", "3 pauses"],
  ]) {
    await page.getByRole("row").filter({ hasText: label }).getByRole("link").click();
    assert.match(await page.locator(".verdict").innerText(), new RegExp(` in ${total}`));
    await page.getByRole("link", { name: "All JVMs" }).click();
  }
  assert.equal((await page.goto(`${daemon.url}?jvm=other`))?.status(), 404);
  await page.getByRole("link", { name: "Go to the list" }).click();
  assert.deepEqual(await listNames(page, "running"), ["shop", "shop"]);
});

test("list of 1,000 JVMs is filtered and sorted in full", async (context) => {
  const fixture = new Fixture(context);
  const { text } = new LogBuilder(100, "G1").addPauses({ age: 30, millis: 5 }, 10, 1);
  for (let index = 0; index < 999; index++) fixture.appendFile(`pod-${index}.log`, text);
  fixture.appendFile("storm.log", buildStormLog().text);
  const daemon = await startDaemonForFleet(fixture);
  const page = await fixture.openPage(daemon.url);

  assert.equal((await listNames(page, "running"))[0], "storm.log");
  await page.locator("th button").first().click();
  await page.locator("#filter").fill("pod-99");
  const expected = ["pod-99.log", ...Array.from({ length: 9 }, (_, index) => `pod-99${index}.log`)];
  assert.deepEqual(await listNames(page, "running"), expected);
  assert.equal(await page.locator("output").innerText(), "10 of 1000 match");
});

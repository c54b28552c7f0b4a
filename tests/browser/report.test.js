// The HTML report: its charts, links, options and escaping.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Fixture, dragAcrossPauses, listNames, locatePlot, waitUntil } from "./harness.js";
import { EXPLICIT_TITLE, FULL_TITLE, LogBuilder, buildExhaustedLog, buildHealthyLog, buildStormLog } from "./logs.js";

/**
 * Returns the pixels of the canvas of `figure` that have the style sheet's color `colorName`, from top to bottom and
 * in the viewport's coordinates.
 * @param {import("playwright-core").Locator} figure
 * @param {string} colorName
 */
function findPixels(figure, colorName) {
  return figure.locator("canvas").evaluate((/** @type {HTMLCanvasElement} */ canvas, name) => {
    const color = getComputedStyle(canvas).getPropertyValue(`--${name}`);
    const context = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    context?.drawImage(canvas, 0, 0);
    const bytes = context?.getImageData(0, 0, canvas.width, canvas.height).data ?? new Uint8ClampedArray();
    const { left, top } = canvas.getBoundingClientRect();
    const channels = [1, 3, 5].map((index) => parseInt(color.slice(index, index + 2), 16));
    const pixels = [];
    for (let index = 0; index < bytes.length / 4; index++) {
      const isMatch = channels.every((value, channel) => Math.abs(bytes[4 * index + channel] - value) < 4);
      if (isMatch && bytes[4 * index + 3] > 128) {
        pixels.push({ x: left + (index % canvas.width), y: top + Math.floor(index / canvas.width) });
      }
    }
    return pixels;
  }, colorName);
}

test("charts show 5 ms and 8 s, keep an explicit pause, and zoom together", async (context) => {
  const fixture = new Fixture(context);
  const log = new LogBuilder(30_000, "G1").addPauses({ age: 29_990, millis: 5 }, 1, 20_010);
  log.addPause({ age: 20_000, millis: 8000, title: FULL_TITLE });
  log.addPause({ age: 19_999, millis: 0.2, title: EXPLICIT_TITLE });
  fixture.appendFile("gc.log", log.addPauses({ age: 19_998, millis: 5 }, 1, 1).text);
  const page = await fixture.openPage(fixture.writeReport(["gc.log"]));
  const { figure, box } = await locatePlot(page, "Pauses over time");

  const [youngPixel] = await findPixels(figure, "young");
  const fullPixels = await findPixels(figure, "full");
  assert.ok(box.y + box.height - youngPixel.y > 20, "the 5 ms pauses lie on the axis");
  for (const [pixel, expected] of /** @type {const} */ ([
    [fullPixels[0], /^8\.000 s Full\nG1 Compaction Pause\n.*Z, GC\(9981\)/],
    [fullPixels[fullPixels.length - 1], /^0\.200 ms Full\nSystem\.gc\(\)/],
    [youngPixel, /^5\.000 ms Young/],
  ])) {
    await page.mouse.move(pixel.x, pixel.y);
    assert.match(await page.getByRole("tooltip").innerText(), expected);
  }

  const readCanvases = () =>
    page.locator("canvas").evaluateAll((/** @type {HTMLCanvasElement[]} */ all) => all.map((one) => one.toDataURL()));
  const originalImages = await readCanvases();
  await dragAcrossPauses(page, 0.3, 0.4);
  assert.deepEqual(
    (await readCanvases()).map((image, index) => image === originalImages[index]),
    [false, false, false],
  );
  await page.keyboard.press("Escape");
  assert.ok((await readCanvases()).every((image, index) => image === originalImages[index]));
  await page.keyboard.press("+");
  assert.match(await page.locator(".range").innerText(), /^Zoomed/);
});

test("heap chart has no line between two runs", async (context) => {
  const fixture = new Fixture(context);
  const firstRun = new LogBuilder(36_000, "G1").addPauses({ age: 35_990, millis: 5 }, 10, 32_400);
  fixture.appendFile("gc.log", firstRun.text + buildHealthyLog().text);
  const page = await fixture.openPage(fixture.writeReport(["gc.log"]));
  const { figure, box } = await locatePlot(page, "before GC");

  const tenths = (await findPixels(figure, "after")).map((pixel) => Math.floor((10 * (pixel.x - box.x)) / box.width));
  assert.deepEqual(new Set(tenths).difference(new Set([1, 8])), new Set([0, 9]));
});

test("every row links to its details, and skipped files are listed", async (context) => {
  const fixture = new Fixture(context);
  for (let index = 0; index < 60; index++) fixture.appendFile(`logs/${index}.log`, buildHealthyLog(3000).text);
  fixture.appendFile("logs/notes.txt", "hello\n");
  const page = await fixture.openPage(fixture.writeReport(["logs"]));

  const names = await listNames(page, "jvms");
  const linkedNames = await page.locator("#jvms a").evaluateAll((/** @type {HTMLAnchorElement[]} */ links) => {
    return links.map((link) => document.querySelector(`${link.hash} h1`)?.textContent);
  });
  assert.equal(names.length, 60);
  assert.deepEqual(linkedNames, names);
  await page.locator("#jvms a").nth(50).click();
  const article = page.locator("article:target");
  await article.locator("canvas").first().waitFor();
  await waitUntil("the heading to be in view", async () => {
    const box = await article.locator("h1").boundingBox();
    return box && box.y >= 0 && box.y < 200;
  });
  assert.match(await page.locator("#unread-files").innerText(), /notes\.txt/);
});

test("options are copied whole, and everything but the charts is readable without scripts", async (context) => {
  const fixture = new Fixture(context);
  fixture.appendFile("gc.log", buildExhaustedLog().text);
  const url = fixture.writeReport(["gc.log"]);
  const page = await fixture.openPage(url, { permissions: ["clipboard-read"] });

  const options = await page.locator(".options code").first().textContent();
  assert.match(options ?? "", /-Xmx\d+/);
  await page.getByRole("button", { name: "Copy the options to add" }).click();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), options);

  const plainPage = await fixture.openPage(url, { javaScriptEnabled: false });
  assert.match(await plainPage.locator("main").innerText(), /heap exhausted[^]*-Xmx[^]*Longest pauses[^]*300\.000 ms/);
  assert.equal(await plainPage.getByRole("button").count(), 0);
});

test("baseline is beside the report in the table and in the charts", async (context) => {
  const fixture = new Fixture(context);
  fixture.appendFile("old.log", buildStormLog().text);
  fixture.appendFile("new.log", buildHealthyLog().text);
  const page = await fixture.openPage(fixture.writeReport(["new.log", "--baseline", "old.log"]));

  assert.match(await page.getByRole("row", { name: /^longest pause/ }).innerText(), /2 s\s+5 ms/);
  const before = await locatePlot(page.locator("#compared-charts-1"), "Pauses over time");
  const now = await locatePlot(page.locator("#compared-charts-2"), "Pauses over time");
  assert.ok(before.box.y === now.box.y && before.box.x < now.box.x);
  // Both sides have 5 ms pauses, which are at the same height only on the same scale.
  const [beforePixel] = await findPixels(before.figure, "young");
  const [nowPixel] = await findPixels(now.figure, "young");
  assert.ok(Math.abs(beforePixel.y - nowPixel.y) <= 1);
});

test("markup in names and causes stays text, and the policy blocks a foreign script", async (context) => {
  const fixture = new Fixture(context);
  const markup = `"'><img src=x>&amp;`;
  const log = new LogBuilder(100, "G1").addPause({ age: 5, millis: 5, title: `Young (Normal) (</script>${markup})` });
  fixture.appendFile(`${markup}.log`, log.text);
  const daemon = await fixture.startDaemon(["*.log"]);

  for (const url of [fixture.writeReport(["*.log"]), `${daemon.url}?jvm=${encodeURIComponent(markup)}.log`]) {
    const page = await fixture.openPage(url);
    assert.equal(await page.locator("h1").innerText(), `${markup}.log`);
    await page.locator("figure").first().press("Home");
    assert.ok((await page.getByRole("tooltip").innerText()).includes(`</script>${markup}`));
    assert.equal(await page.locator("img").count(), 0);
    page.removeAllListeners("console");
    await assert.rejects(page.addScriptTag({ content: "document.title = 'changed'" }), /Content Security Policy/);
  }
});

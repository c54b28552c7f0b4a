// The layout of every kind of page on small screens, in both color schemes.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Fixture, PROJECT_DIRECTORY } from "./harness.js";
import { buildExhaustedLog, buildHealthyLog } from "./logs.js";

const LONG_DIRECTORY = "pods/production_checkout-service-7d9f8b6c5d_0f8e2a4c9b1d4e7fa3c5b2d1e0f9a8b7/application";

/** Runs in the page. Returns the visible elements that extend beyond their card or the viewport, or clip their text. */
function listCutOffElements() {
  const isCutOff = (/** @type {Element} */ element) => {
    const box = element.getBoundingClientRect();
    const limit = element.parentElement?.closest(".card")?.getBoundingClientRect().right ?? innerWidth;
    const isClipping = getComputedStyle(element).overflowX !== "visible" && element.scrollWidth > box.width + 1;
    return box.width > 0 && (box.left < 0 || box.right > limit + 1 || isClipping);
  };
  const elements = [...document.querySelectorAll("nav *, main *:not(.u-wrap *)")];
  return elements.filter(isCutOff).map((element) => element.outerHTML.slice(0, 120));
}

test("nothing is cut off at 390, 667 and 768 px", async (context) => {
  const fixture = new Fixture(context);
  const exhaustedName = `${LONG_DIRECTORY}-a/gc.log`;
  fixture.appendFile(exhaustedName, buildExhaustedLog().text);
  fixture.appendFile(`${LONG_DIRECTORY}-b/gc.log`, buildHealthyLog(100).addExitLines(90).text);
  for (const name of ["jdk25-zgc-pressure", "jdk17-shenandoah-pressure", "jdk8-cms-pressure"]) {
    const text = fs.readFileSync(`${PROJECT_DIRECTORY}/tests/data/logs/${name}/gc.log`, "utf8");
    fixture.appendFile(`${LONG_DIRECTORY}-${name}/gc.log`, text);
  }
  const daemon = await fixture.startDaemon(["pods/*/*/gc.log"]);
  const urls = [
    daemon.url,
    `${daemon.url}?jvm=${exhaustedName}`,
    fixture.writeReport(["--cycles", "pods", "--baseline", exhaustedName]),
  ];

  for (const url of urls) {
    const page = await fixture.openPage(url);
    for (const [width, height] of [
      [390, 844],
      [667, 375],
      [768, 1024],
      [1024, 768],
    ]) {
      await page.setViewportSize({ width, height });
      await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
      assert.deepEqual(await page.evaluate(listCutOffElements), [], `${url} at ${width} px`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, `${url} at ${width} px`);
    }
    const readBackground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const lightBackground = await readBackground();
    await page.emulateMedia({ colorScheme: "dark" });
    assert.notEqual(await readBackground(), lightBackground);
  }
});

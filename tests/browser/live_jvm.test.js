// The page of a real JVM, which updates itself. It needs JDK 21 at $JDKS/21.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { Fixture, PROJECT_DIRECTORY, dragAcrossPauses, waitUntil } from "./harness.js";

test("jcmd GC.run and a call site appear without a change of scroll position or zoom", async (context) => {
  assert.ok(process.env.JDKS, "JDKS must name the directory of the JDKs");
  const fixture = new Fixture(context);
  const jvm = fixture.spawnProcess(`${process.env.JDKS}/21/bin/java`, [
    "-Xmx128m",
    "-XX:+UseG1GC",
    "-Xlog:disable",
    "-Xlog:gc*:file=gc.log:time,uptime,level,tags",
    "-XX:FlightRecorderOptions=repository=jfr",
    `-XX:StartFlightRecording=settings=${PROJECT_DIRECTORY}/config/gc-exporter.jfc`,
    `${PROJECT_DIRECTORY}/tests/java/CallersApp.java`,
  ]);
  jvm.stdin.write("system-gc\n");
  await once(jvm.stdout, "data");
  fixture.appendFile("config.yaml", "sources:\n  - { log: gc.log, name: live, jfr: jfr }\n");
  const daemon = await fixture.startDaemon(["--config", "config.yaml"]);
  const page = await fixture.openPage(`${daemon.url}?jvm=live`);
  const recentPauses = page.locator("table").filter({ hasText: "Recent pauses" });
  await recentPauses.getByRole("row", { name: /System\.gc\(\) CallersApp\.callSystemGc/ }).waitFor();

  await dragAcrossPauses(page, 0.3, 0.9);
  const readViewState = async () => ({
    scrollY: await page.evaluate(() => scrollY),
    range: await page.locator(".range").innerText(),
  });
  const expected = await readViewState();
  assert.ok(expected.scrollY > 0 && expected.range.startsWith("Zoomed"), JSON.stringify(expected));
  const oldUpdateTime = await page.locator(".updated").innerText();

  execFileSync(`${process.env.JDKS}/21/bin/jcmd`, [String(jvm.pid), "GC.run"]);
  await recentPauses.getByText("Diagnostic Command (jcmd)").waitFor();
  await waitUntil("a new update time", async () => (await page.locator(".updated").innerText()) !== oldUpdateTime);
  assert.deepEqual(await readViewState(), expected);

  const metrics = await (await fetch(`${daemon.url}metrics`)).text();
  const pauseCount = /^gclog_pause_seconds_count\{.*\} (\d+)$/m.exec(metrics)?.[1];
  await page.getByText(` in ${pauseCount} pauses`).waitFor();
  await page.getByRole("button", { name: "Reset zoom" }).click();
  await page.locator("figure").first().focus();
  await page.keyboard.press("End");
  assert.match(await page.getByRole("tooltip").innerText(), /Full\nDiagnostic Command/);
});

// The command: its server's access rules, the files that it writes, and its errors.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { get } from "node:http";
import path from "node:path";
import test from "node:test";
import { pathToFileURL } from "node:url";

import { open, run, save, scratch, serve, view } from "./support/page.mjs";
import { cpuSamples, encodeProfile, HEAP, heapSamples } from "./support/pprof.mjs";

const SAMPLES = [
  ["main;serve;send", 500],
  ["main;serve", 250],
  ["main;libc.so!load", 250],
];
const profile = save("app.pb.gz", encodeProfile(cpuSamples(SAMPLES)));
const heap = save("heap.pb.gz", encodeProfile(heapSamples([["main;keep", 3]]), { types: HEAP }));

const MARKUP = `<img src=x onerror=alert(1)></script><!--]]>&amp;"'`;
const NAMES = [MARKUP, "__proto__", "esc\x1b[2J\udcff\uffff日本"];
const labels = { [MARKUP]: MARKUP };
const awkward = save(
  "<script>&.pb.gz",
  encodeProfile(
    cpuSamples([
      [NAMES, 10, labels],
      [["main"], 10],
    ]),
    { types: ["samples/count", "<i>/<b>"] },
  ),
);

async function statusOf(url, headers) {
  const [reply] = await once(get(url, { headers, agent: false }), "response");
  reply.resume();
  return reply.statusCode;
}

/** Opens a picture, which fails unless it is well-formed, and returns its frames and the elements it uses. */
async function readPicture(t, args, options) {
  const file = save("picture.svg", run(["view", ...args, "--svg", "-"], options).stdout);
  const { page } = await open(t, pathToFileURL(file).href);
  const picture = await page.evaluate(() => ({
    elements: [...new Set([...document.querySelectorAll("*")].map(({ localName }) => localName))],
    text: document.documentElement.textContent,
    frames: [...document.querySelectorAll("g")].map(({ children: [title, box] }) => ({
      title: title.textContent,
      fill: box.getAttribute("fill"),
      left: Math.round((100 * (box.x.baseVal.value - 10)) / 1180),
      width: Math.round((100 * box.width.baseVal.value) / 1180),
    })),
  }));
  assert.deepEqual(
    picture.elements.filter((name) => !["svg", "g", "title", "rect", "text", "tspan"].includes(name)),
    [],
  );
  return picture;
}

test("the server is on loopback and refuses a foreign Host", async (t) => {
  const address = await serve(t, [profile]);
  assert.match(address, /^http:\/\/127\.0\.0\.1:\d+\/$/);
  for (const route of ["", "profile?kind=cpu"]) {
    assert.equal(await statusOf(address + route, { Host: "localhost:8080" }), 200);
    assert.equal(await statusOf(address + route, { Host: "rebound.example" }), 403);
  }
  assert.equal(await statusOf(`${address}timeline`), 404);
});

test("off loopback it needs the token, which a browser gives as a password", async (t) => {
  assert.match(run(["view", profile, "--http", "0.0.0.0:0"], { status: 1 }).stderr, /PROFSHIM_HTTP_TOKEN/);
  const address = await serve(t, [profile], { PROFSHIM_HTTP_TOKEN: "s3cret" });
  assert.equal(await statusOf(`${address}profile?kind=cpu`), 401);
  assert.equal(await statusOf(address, { Authorization: "Bearer wrong" }), 401);
  assert.equal(await statusOf(address, { Authorization: "Bearer s3cret" }), 200);
  await (await open(t, address.replace("//", "//me:s3cret@"))).shows("#total", "1.00 s");
});

test("names, labels and paths stay text in the served page and in the saved one", async (t) => {
  const check = async (viewer) => {
    await viewer.shows("#name", "<script>&.pb.gz");
    await viewer.shows("#total-of", "<i>");
    assert.deepEqual((await viewer.rows()).map(([name]) => name).sort(), [
      MARKUP,
      "__proto__",
      "esc\\x1b[2J\\xff\uffff日本",
      "main",
    ]);
    assert.ok((await viewer.hover(1, 0.25)).startsWith(MARKUP));
    await viewer.page.selectOption("#label", `${MARKUP}=${MARKUP}`);
    await viewer.click(1, 0.25);
    await viewer.shows("#unzoom", `Zoomed to ${MARKUP}`);
    assert.equal(await viewer.page.locator("img, b").count(), 0);
  };
  await check(await view(t, [awkward]));
  run(["view", awkward, "--html", path.join(scratch, "saved.html")]);
  await check(await open(t, pathToFileURL(path.join(scratch, "saved.html")).href));
});

test("the picture has each frame in its place, with its figures", async (t) => {
  const { frames } = await readPicture(t, ["-"], { input: readFileSync(profile) });
  assert.deepEqual(
    frames.map(({ title, left, width }) => [title, left, width]),
    [
      ["all\ntotal 1.00 s (100.0%), self 0", 0, 100],
      ["main\ntotal 1.00 s (100.0%), self 0", 0, 100],
      ["load\ntotal 250 ms (25.0%), self 250 ms", 0, 25],
      ["serve\ntotal 750 ms (75.0%), self 250 ms", 25, 75],
      ["send\ntotal 500 ms (50.0%), self 500 ms", 25, 50],
    ],
  );
  assert.ok(frames[1].fill === frames[3].fill && frames[1].fill !== frames[2].fill);
});

test("the picture copes with a base, no samples, a deep stack and awkward names", async (t) => {
  const base = save("base.pb.gz", encodeProfile(cpuSamples([["main;gone", 1000]])));
  const { frames } = await readPicture(t, [profile, "--base", base]);
  assert.deepEqual(
    frames.slice(1, 4).map(({ title, width }) => [title.split(" (")[0], width]),
    [
      ["main\ntotal 0", 100],
      ["gone\ntotal -1.00 s", 50],
      ["load\ntotal +250 ms", 12],
    ],
  );
  assert.equal(new Set(frames.slice(1, 4).map(({ fill }) => fill)).size, 3);
  assert.match((await readPicture(t, [save("empty.pb.gz", encodeProfile([]))])).text, /No stack has a value/);
  const deep = save("deep.pb.gz", encodeProfile(cpuSamples([[Array(1000).fill("again"), 10]])));
  assert.equal((await readPicture(t, [deep])).frames.length, 1001);
  assert.ok((await readPicture(t, [awkward])).frames[1].title.startsWith(MARKUP));
});

test("a bundle offers its kinds", async (t) => {
  mkdirSync(path.join(scratch, "pprof"));
  save("pprof/profile", readFileSync(profile));
  save("pprof/heap", readFileSync(heap));
  execFileSync("python3", ["-m", "zipfile", "-c", "bundle.zip", "pprof"], { cwd: scratch });
  const viewer = await view(t, [path.join(scratch, "bundle.zip")]);
  await viewer.shows("#total", "1.00 s");
  assert.deepEqual(await viewer.options("kind"), ["cpu", "heap"]);
  await viewer.page.selectOption("#kind", "heap");
  await viewer.shows("#total", "3.00 MiB");
});

test("bad input is named, and nothing is written", () => {
  const output = path.join(scratch, "never");
  const cases = [
    [[path.join(scratch, "missing")], 1, /missing: No such file/],
    [[save("junk", "junk"), "--html", output], 1, /junk: /],
    [[profile, "--sample", "inuse_space", "--svg", output], 1, /inuse_space.*cpu\/nanoseconds/],
    [[profile, "--base", heap, "--html", output], 1, /the base has none of the profile's sample types/],
    [[profile, "--http", "nonsense"], 2, /--http takes/],
    [[profile, "--http", "0", "--svg", output], 2, /--http serves/],
  ];
  for (const [args, status, message] of cases) assert.match(run(["view", ...args], { status }).stderr, message);
  assert.ok(!existsSync(output));
});

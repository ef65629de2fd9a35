// Compiled JavaScript, the thread pool, a worker thread and a child process.
const { execFileSync } = require("child_process");
const { pbkdf2 } = require("crypto");
const { Worker, isMainThread, parentPort } = require("worker_threads");

const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));

if (isMainThread) {
  globalThis.kept = Buffer.alloc(32 << 20);
  console.log(fibonacci(34), execFileSync("echo", ["child"], { encoding: "utf8" }));
  pbkdf2("secret", "salt", 100000, 8, "sha256", (error, key) => {
    console.log(error, key.toString("hex"));
    new Worker(__filename).on("message", console.log);
  });
} else {
  parentPort.postMessage(fibonacci(30));
}

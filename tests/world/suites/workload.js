// The parts of node that use malloc: compilers, buffers, the thread pool, workers and sockets.
'use strict';
const { execFile } = require('child_process');
const crypto = require('crypto');
const { once } = require('events');
const http = require('http');
const { buffer } = require('stream/consumers');
const { setTimeout: sleep } = require('timers/promises');
const { promisify } = require('util');
const vm = require('vm');
const { Worker } = require('worker_threads');
const zlib = require('zlib');

const range = (count) => [...Array(count).keys()];
const text = (seed) => JSON.stringify(range(5000).map((i) => ({ [`k${i % 97}`]: i * seed })));

const checks = {
  compile: (seed) =>
    vm.runInNewContext(`let s = 0; for (let i = 0; i < 3e5; i++) s = (s * 31 + i) % ${seed + 7}`),
  buffers(seed) {
    const all = range(3000).map((i) => Buffer.alloc(100 + (i % 50) * 40, i + seed));
    const kept = all.filter((_, i) => i % 7 === 0);
    all.length = 0;
    global.gc();
    return Buffer.concat(kept);
  },
  zlib: async (seed) => promisify(zlib.gunzip)(await promisify(zlib.gzip)(text(seed))),
  crypto: (seed) => promisify(crypto.scrypt)(text(seed), 'salt', 32, { N: 1024 }),
  async workers(seed) {
    const source = `const threads = require('worker_threads');
      threads.parentPort.postMessage(JSON.parse(threads.workerData).reverse())`;
    const worker = new Worker(source, { eval: true, workerData: text(seed) });
    const [reply] = await once(worker, 'message');
    return JSON.stringify(reply);
  },
  async http(seed) {
    const socketPath = `socket${seed}`;
    const server = http.createServer((request, reply) => request.pipe(reply)).listen(socketPath);
    await once(server, 'listening');
    const request = http.request({ socketPath, method: 'POST', agent: false }).end(text(seed));
    const echo = await buffer((await once(request, 'response'))[0]);
    server.close();
    return echo;
  },
  children: async (seed) => (await promisify(execFile)('seq', [seed * 100])).stdout,
  // Leaves pages sparse for long enough that compact=1 merges them, and writes to them meanwhile.
  async sparse(seed) {
    let kept = range(6000).map(() => Buffer.alloc(200, seed));
    await sleep(0);
    kept = kept.filter((_, i) => (i * i) % 251 < 16);
    global.gc();
    for (const round of range(50)) {
      kept.forEach((block, i) => (block[round] += i));
      await sleep(100);
    }
    return Buffer.concat(kept);
  },
};

(async () => {
  for (const [name, check] of Object.entries(checks)) {
    const digest = crypto.createHash('sha256');
    for (const result of await Promise.all(range(16).map(check)))
      digest.update(Buffer.isBuffer(result) ? result : String(result));
    console.log(name, digest.digest('hex'));
  }
})();

// Works node's compilers, collector and libraries. Each test checks itself, and its result's hash is printed too.
'use strict';
const assert = require('assert');
const crypto = require('crypto');
const fs = require('fs');
const { pipeline } = require('stream/promises');
const util = require('util');
const v8 = require('v8');
const vm = require('vm');
const { Worker } = require('worker_threads');
const zlib = require('zlib');

const range = (n, f = i => i) => Array.from({ length: n }, (_, i) => f(i));
const text = range(20000, i => `${['ore', 'Flux', 'größe', '鋼'][i % 4]}-${(i * 7919) % 10007}@kiln${i % 13}.test`).join(' ');
const key = Buffer.alloc(32, 7);

const tests = {
  optimizedLoops() {
    const sieve = new Uint8Array(3e6);
    let primes = 0, x = 0;
    for (let i = 2; i < sieve.length; i++) {
      if (sieve[i]) continue;
      primes++;
      x += Math.sin(i) * Math.log(i) + Math.pow(i, 0.3);
      for (let j = i * 2; j < sieve.length; j += i) sieve[j] = 1;
    }
    assert.equal(primes, 216816);
    return x;
  },
  deoptimization() {
    return [i => i, i => i + 0.5, String, BigInt, i => ({ valueOf: () => i })].map(make => {
      let last;
      for (let i = 0; i < 2e5; i++) last = ((a, b) => a + b)(make(i), make(1));
      return last;
    });
  },
  freshFunctions() {
    return range(60, n => new Function('k', `let s = ${n}; for (let i = 0; i < k; i++) s = (s * ${2 * n + 3} + (i >> ${n % 5})) | 0; return s`)(2e5));
  },
  classesAndProxies() {
    class Base { #n = 1; get n() { return this.#n++; } *[Symbol.iterator]() { yield* range(this.n); } }
    const proxy = new Proxy(new (class extends Base {})(), { get: (target, name) => (name === 'all' ? [...target] : name) });
    return range(300, () => proxy.all.length + proxy.other);
  },
  regularExpressions() {
    return [/(?<word>\p{L}+)-(\d+)@/gu, /(\d)\1+/g, /(?<=kiln)1[0-2](?!\d)/g, /\bflux.*?test/gi, /(?:o|r|e)+-9\d{2,}/g]
      .map(pattern => [[...text.matchAll(pattern)].length, text.replace(pattern, '<$1>')]);
  },
  bigNumbers() {
    const factorial = range(3000, i => BigInt(i + 1)).reduce((a, b) => a * b);
    assert.equal(BigInt(String(factorial)), factorial);
    return [factorial / 3n ** 900n, range(2000, i => (1 / (i + 1)).toPrecision(1 + (i % 30)))];
  },
  serialization() {
    const value = range(3000, i => ({ i, name: text.slice(i * 9, i * 9 + 9), list: [i / 7, null, true] }));
    assert.deepStrictEqual(JSON.parse(JSON.stringify(value)), value);
    assert.deepStrictEqual(v8.deserialize(v8.serialize(value)), structuredClone(value));
    return value;
  },
  collector() {
    const kept = new Map(), weak = new WeakMap();
    for (let i = 0; i < 4e5; i++) {
      const node = { i, text: 'n' + i };
      kept.set(i % 20011, node);
      if (i % 9 === 0) weak.set(node, [node]);
      if (i % 1e5 === 0) gc();
    }
    return [...kept.values()].filter(node => weak.has(node)).length;
  },
  exceptions() {
    const dive = n => { try { return n ? dive(n - 1) : null.field; } finally { unwound++; } };
    let unwound = 0;
    for (let i = 0; i < 2000; i++) assert.throws(() => dive(i % 20), TypeError);
    assert.throws(function forever() { forever(); }, RangeError);
    assert.throws(() => vm.runInNewContext('let let'), { name: 'SyntaxError' });
    assert.throws(() => vm.runInNewContext('for (;;);', {}, { timeout: 20 }), { code: 'ERR_SCRIPT_EXECUTION_TIMEOUT' });
    assert.throws(() => fs.readFileSync('absent'), { code: 'ENOENT' });
    return unwound;
  },
  international() {
    return ['de', 'ja', 'ar', 'sv'].map(locale => [
      new Intl.DateTimeFormat(locale, { dateStyle: 'full', timeZone: 'Asia/Tokyo' }).format(1e12),
      (1234567.891).toLocaleString(locale),
      text.split(' ', 500).sort(new Intl.Collator(locale).compare),
      text.normalize('NFD').toLocaleUpperCase(locale),
    ]);
  },
  async webAssembly() {
    // (func (export "div") (param i32 i32) (result i32) local.get 0 local.get 1 i32.div_s)
    const bytes = Buffer.from('0061736d0100000001070160027f7f017f030201000707010364697600000a09010700200020016d0b', 'hex');
    const { div } = (await WebAssembly.instantiate(bytes)).instance.exports;
    assert.throws(() => div(1, 0), WebAssembly.RuntimeError);
    return range(3e5, i => div(i, 7)).reduce((a, b) => a + b);
  },
  async workers() {
    const shared = new Int32Array(new SharedArrayBuffer(4));
    const outcome = source => new Promise(resolve =>
      new Worker(source, { eval: true, workerData: shared }).on('error', error => resolve(error.message)).on('exit', resolve));
    const ends = await Promise.all([
      ...range(3, () => outcome(`const { workerData } = require('worker_threads'); for (let i = 0; i < 1e5; i++) Atomics.add(workerData, 0, 1)`)),
      outcome('throw new Error("from a worker")'),
    ]);
    assert.equal(shared[0], 3e5);
    return ends;
  },
  async streams() {
    await fs.promises.writeFile('text', text);
    await pipeline(fs.createReadStream('text'), zlib.createGzip(), zlib.createGunzip(), fs.createWriteStream('copy'));
    assert.equal(await fs.promises.readFile('copy', 'utf8'), text);
  },
  async derivedKeys() {
    return Promise.all([util.promisify(crypto.scrypt)('secret', 'salt', 32), util.promisify(crypto.pbkdf2)('secret', 'salt', 5000, 32, 'sha512')]);
  },
};

for (const name of crypto.getHashes().filter(name => /^(sha|blake|md5$|sm3$)[^W]*$/.test(name))) {
  tests[`hash ${name}`] = () => crypto.createHash(name).update(text).digest('hex');
}
for (const [name, ivSize] of [['aes-256-cbc', 16], ['aes-256-ctr', 16], ['aes-256-gcm', 12], ['chacha20-poly1305', 12]]) {
  tests[`cipher ${name}`] = () => {
    const args = [name, key, key.subarray(0, ivSize), { authTagLength: 16 }];
    const cipher = crypto.createCipheriv(...args), decipher = crypto.createDecipheriv(...args);
    const sealed = Buffer.concat([cipher.update(text), cipher.final()]);
    if (ivSize === 12) decipher.setAuthTag(cipher.getAuthTag());
    assert.equal(Buffer.concat([decipher.update(sealed), decipher.final()]).toString(), text);
    return sealed.toString('base64');
  };
}
for (const [kind, options] of [['rsa', { modulusLength: 2048 }], ['ec', { namedCurve: 'P-256' }], ['ed25519', {}]]) {
  tests[`signature ${kind}`] = () => {
    const { privateKey, publicKey } = crypto.generateKeyPairSync(kind, options);
    const signature = crypto.sign(null, key, privateKey);
    assert(crypto.verify(null, key, publicKey, signature) && !crypto.verify(null, key.subarray(1), publicKey, signature));
  };
}
for (const [pack, unpack] of [['deflate', 'inflate'], ['gzip', 'gunzip'], ['brotliCompress', 'brotliDecompress']]) {
  tests[pack] = async () => {
    const packed = await util.promisify(zlib[pack])(text);
    assert.equal(zlib[unpack + 'Sync'](packed).toString(), text);
    assert.throws(() => zlib[unpack + 'Sync'](packed.subarray(0, 100)));
    return packed.toString('hex');
  };
}

(async () => {
  const step = process.argv.includes('train') ? 3 : 1;
  for (const [name, test] of Object.entries(tests).filter((_, i) => i % step === 0)) {
    const result = util.inspect(await test(), { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity });
    console.log('ok', name, crypto.createHash('sha1').update(result).digest('hex'));
  }
  fs.appendFileSync(process.env.MAPS, fs.readFileSync('/proc/self/maps'));
})();

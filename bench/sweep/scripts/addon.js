// Loads a native addon of Node.js, and prints what one use of it gives: node addon.js FILE USE
const fs = require("fs");
const addon = require(process.argv[2]);
const source = fs.readFileSync(__filename, "utf8");
const text = fs.readFileSync("text");
const style = "a { color: lab(50% 40 59); & b { margin: calc(1px + 2px) } } @media (1px <= width) { p { inset: 0 } }";

const uses = {
  names: () => Object.getOwnPropertyNames(addon).sort(),
  swc: () => addon.transformSync(source, false, Buffer.from(`{"jsc": {"target": "es5"}, "minify": true}`)),
  rollup: () => addon.xxhashBase16(addon.parse(source, false, false)),
  oxc: () => addon.parseSync("addon.js", source).program,
  lightningcss: () => addon.transform({ filename: "a.css", code: Buffer.from(style), targets: { ie: 11 << 16 } }).code,
  sharp: () => addon.format(),
  xxhash: () => String(addon.xxh64(text)),
  snappy: () => addon.compressSync(text).toString("base64"),
  bcrypt: () => addon.encrypt_sync("crucible", "$2b$06$abcdefghijklmnopqrstuu"),
};
fs.writeFileSync(1, JSON.stringify(uses[process.argv[3]]()) + "\n");

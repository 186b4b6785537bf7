// Runs TypeScript's compiler on one file, which ends before the JIT has done its work.
const source = require("fs").readFileSync(process.argv[2], "utf8");
console.log(require("../typescript").transpile(source, { target: "es5" }));

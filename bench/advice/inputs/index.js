// Answers queries on Go's list of its API, for long enough that the JIT has done its work.
const lines = require("fs").readFileSync(process.argv[2], "utf8").split("\n").slice(0, 4000);
const distance = (a, b) => {
  const row = Array.from({ length: b.length + 1 }, (_, i) => i);
  for (let i = 0; i < a.length; i++) {
    let corner = row[0]++;
    for (let j = 0; j < b.length; j++) {
      const best = Math.min(row[j] + 1, row[j + 1] + 1, corner + (a[i] === b[j] ? 0 : 1));
      corner = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row[b.length];
};
const rows = lines.map((text, line) => ({ line, name: text.slice(-24), words: text.split(/\W+/) }));
for (const query of rows.filter((row) => row.line % 100 === 0)) {
  const scored = rows.map((row) => ({ line: row.line, score: distance(query.name, row.name) }));
  console.log(JSON.stringify(scored.sort((a, b) => a.score - b.score).slice(0, 3)));
}

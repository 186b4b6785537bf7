import collections, decimal, hashlib, json, re, sqlite3, zlib

lines = open("text", encoding="utf-8").read().splitlines()
rows = [re.match(r"(\S+) (\d+) .*\t(.*)", line).groups() for line in lines]
totals = collections.defaultdict(decimal.Decimal)
for word, number, fraction in rows:
    totals[word] += decimal.Decimal(fraction) * int(number)
print(json.dumps(totals, default=str, sort_keys=True))

database = sqlite3.connect(":memory:")
database.execute("CREATE TABLE rows(word, number INTEGER, fraction)")
database.executemany("INSERT INTO rows VALUES (?, ?, ?)", rows)
print(database.execute("SELECT word, max(number) FROM rows GROUP BY word").fetchall())
print(hashlib.sha3_256(zlib.compress("".join(lines).encode())).hexdigest())

[inputs | capture("^(?<word>\\S+) (?<number>\\d+)") | .number |= tonumber]
| group_by(.word)
| map({key: .[0].word, value: (map(.number) | {sum: add, median: sort[length / 2 | floor], failed: (try error("no") catch .)})})
| from_entries

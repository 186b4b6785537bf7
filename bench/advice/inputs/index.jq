# Makes an index of the declarations in Go's list of its API.
[inputs | split(" ") | select(.[0] == "pkg") | {package: (.[1] | rtrimstr(",")), kind: .[2], words: .[3:]}]
| group_by(.package)
| map({key: .[0].package, value: {kinds: (map(.kind) | unique), letters: (map(.words | join("") | length) | add)}})
| from_entries

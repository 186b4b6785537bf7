# Makes an index of the declarations in Go's list of its API.
$1 == "pkg" {
	package = $2
	sub(/,$/, "", package)
	kinds[package, $3]++
	n = split($0, parts, /[ (),]+/)
	for (i = 4; i <= n; i++) words[tolower(parts[i])] += length(parts[i])
	if (NR % 50 == 0) printf "%-30s %6d %s\n", package, NR, toupper(substr($4, 1, 8))
}
END { print length(kinds), length(words) }

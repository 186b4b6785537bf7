{ count[$1]++; total[$1] += $2 * $4; if ($3 ~ /^(fl|fo|s)/) marked++ }
NR % 97 == 0 { gsub(/[aeiou]/, "<&>"); printf "%-40s %8.2f %s\n", $0, sqrt($2), toupper(substr($1, 2, 4)) }
END { for (word in count) printf "%s %d %.3f\n", word, count[word], total[word]; print marked, split("a:b:c", parts, ":") }

# Only built-in commands, so that no other program starts.
gcd() { if [ "$2" -eq 0 ]; then echo "$1"; else gcd "$2" $(($1 % $2)); fi; }
trap 'echo "total $total"' EXIT
total=0
while read -r word number rest; do
	case $word in
	s* | f?ux) total=$((total + number % 13)) ;;
	ore) printf '%s %s %s\n' "${rest%%[0-9-]*}" "${#rest}" "$(gcd "$number" 360)" ;;
	esac
done <text

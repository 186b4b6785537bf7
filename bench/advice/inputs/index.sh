# Makes an index of the declarations in Go's list of its API, with built-in commands alone.
declare -A kinds names
note() { local key=$1/$2; kinds[$key]=$((${kinds[$key]:-0} + 1)); }
while read -r first package kind rest; do
	[[ $first == pkg ]] || continue
	note "${package%,}" "$kind"
	case $kind in
	func | method) printf -v name '%.12s' "${rest%%(*}" ;;
	*) name=${rest// /_} ;;
	esac
	names[x${name,,}]=${#rest}
done <"$1"
echo "${#kinds[@]} ${#names[@]}"

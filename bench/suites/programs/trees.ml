(* Keeps values in frames while the collector runs. Native code finds them through tables of return addresses. *)
type tree = Leaf | Node of tree * int * tree

let rec grow depth = if depth = 0 then Leaf else Node (grow (depth - 1), depth, grow (depth - 1))

let rec weigh = function
  | Leaf -> 0
  | Node (left, weight, right) -> weigh left + weight + weigh right

let rec first_below limit = function
  | Leaf -> raise Not_found
  | Node (left, weight, _) -> if weight < limit then weight else 1 + first_below limit left

let save_maps () =
  let maps = open_in "/proc/self/maps" in
  let saved = open_out (Sys.getenv "MAPS") in
  try
    while true do
      output_string saved (input_line maps ^ "\n")
    done
  with End_of_file -> close_out saved

let () =
  save_maps ();
  Printf.printf "ok small tree %d\n%!" (weigh (grow 8));
  if not (Array.mem "train" Sys.argv) then begin
    let tree = grow 19 in
    Gc.compact ();
    Printf.printf "ok collector %d\n" (weigh tree);
    Printexc.record_backtrace true;
    try print_int (first_below 0 tree)
    with Not_found -> Printf.printf "ok backtrace %d\n" (Printexc.raw_backtrace_length (Printexc.get_raw_backtrace ()))
  end

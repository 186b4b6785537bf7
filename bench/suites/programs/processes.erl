%% Works the BEAM's compiled code, schedulers, collector and exceptions.
-module(processes).
-export([main/0]).

main() ->
    jit = erlang:system_info(emu_flavor),
    Tests = [fun ring/0, fun terms/0, fun exceptions/0, fun links/0, fun collector/0, fun tables/0, fun yielding/0],
    Chosen = case init:get_plain_arguments() of
        ["train"] -> lists:sublist(Tests, 2);
        [] -> Tests
    end,
    [io:format("ok ~w ~w~n", [element(2, erlang:fun_info(Test, name)), Test()]) || Test <- Chosen],
    {ok, _} = file:copy("/proc/self/maps", os:getenv("MAPS")),
    halt().

ring() ->
    Relay = fun(_, Next) -> spawn(fun() -> receive N -> Next ! N + 1 end end) end,
    lists:foldl(Relay, self(), lists:seq(1, 10000)) ! 0,
    receive Total -> Total end.

terms() ->
    Powers = maps:from_list([{N, binary:decode_unsigned(binary:copy(<<N>>, N))} || N <- lists:seq(1, 200)]),
    Powers = binary_to_term(term_to_binary(Powers, [compressed])),
    lists:sum(maps:values(Powers)) rem 1000003.

exceptions() ->
    Failures = [fun(X) -> 1 / X end, fun binary_to_atom/1, fun(X) -> throw(X) end, fun lists:last/1],
    [try Fail(0) catch Class:Reason:Stack -> {Class, Reason, length(Stack)} end || Fail <- Failures].

links() ->
    {Spinner, Monitor} = spawn_monitor(fun Spin() -> Spin() end),
    timer:kill_after(20, Spinner),
    receive {'DOWN', Monitor, process, Spinner, Reason} -> Reason end.

collector() ->
    Grow = fun Grow(List) -> Grow([make_ref() | List]) end,
    Limit = #{size => 1000000, error_logger => false},
    {_, Monitor} = spawn_opt(fun() -> Grow([]) end, [monitor, {max_heap_size, Limit}]),
    receive {'DOWN', Monitor, process, _, Reason} -> Reason end.

tables() ->
    Table = ets:new(squares, [ordered_set]),
    ets:insert(Table, [{N, N * N} || N <- lists:seq(1, 50000)]),
    ets:select_count(Table, [{{'_', '$1'}, [{'==', {'rem', '$1', 7}, 2}], [true]}]).

%% These functions in C stop midway to let other processes run.
yielding() ->
    Text = iolist_to_binary([integer_to_list(N) || N <- lists:seq(1, 100000)]),
    {match, Runs} = re:run(Text, "(\\d)\\1{3}", [global]),
    {length(Runs), length(binary:matches(Text, <<"42">>)), erlang:crc32(Text)}.

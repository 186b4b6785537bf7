my (%count, @rows);
while (<>) {
    my ($word, $number, $fraction) = /^(\S+) (\d+) .*\t(.*)$/ or die "bad line $.";
    $count{$word}{ $number % 7 } += $fraction;
    push @rows, pack "A8 N d", $word, $number, $fraction;
}
for my $word (sort keys %count) {
    printf "%s %s\n", ucfirst $word, join ",", map { sprintf "%.2f", $count{$word}{$_} } sort { $b <=> $a } keys %{ $count{$word} };
}
print unpack("%32C*", join "", sort @rows), "\n";
for my $n (1 .. 50) {
    eval { die { code => $n } if $n % 3; print eval("$n ** 3") =~ s/(\d)/$1 * 2/ger, "\n"; 1 } or print "caught $@->{code}\n";
}

# Makes an index of the declarations in Go's list of its API.
my (%kinds, %words, @rows);
while (<>) {
    my ($package, $kind, $rest) = /^pkg ([^ ,]+)[^,]*, (\w+) (.*)/ or next;
    $kinds{$package}{$kind}++;
    $words{ lc $_ }++ for grep { length > 2 } split /\W+/, $rest;
    push @rows, { package => $package, text => ucfirst($rest =~ s/\s+/ /gr), line => $. };
}
for my $package (sort keys %kinds) {
    printf "%-30s %s\n", $package, join ",", map { "$_=$kinds{$package}{$_}" } sort keys %{ $kinds{$package} };
}
print "$_ $words{$_}\n" for (sort { $words{$b} <=> $words{$a} or $a cmp $b } keys %words)[0 .. 20];
print unpack("%32C*", join "", map { "$_->{text}$_->{line}" } @rows), "\n";

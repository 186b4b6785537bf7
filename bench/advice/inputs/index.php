<?php
// Makes an index of the declarations in Go's list of its API.
final class Declaration
{
    public function __construct(public string $package, public string $kind, public array $words) {}

    public function row(): string
    {
        $text = htmlspecialchars(ucwords(implode(' ', $this->words)));
        return sprintf('<tr id="%s"><td>%s<td>%s', urlencode($this->package), $this->kind, $text);
    }
}

$packages = [];
foreach (file($argv[1], FILE_IGNORE_NEW_LINES) as $line) {
    if (preg_match('/^pkg ([^ ,]+)[^,]*, (\w+) (.*)/', $line, $m)) {
        $packages[$m[1]][] = new Declaration($m[1], $m[2], array_filter(explode(' ', $m[3]), fn($w) => strlen($w) > 1));
    }
}
ksort($packages);
foreach ($packages as $name => $all) {
    $kinds = array_count_values(array_column(json_decode(json_encode($all), true), 'kind'));
    echo $name, ' ', http_build_query($kinds), ' ', crc32(implode(array_map(fn($d) => $d->row(), $all))), "\n";
}

<?php
// A forum: validates posts, turns their markup into HTML through hooks, indexes them, and prints threads and feeds.

final class Hooks
{
    private static array $filters = [];

    public static function add(string $name, callable $filter, int $priority = 10): void
    {
        self::$filters[$name][$priority][] = $filter;
        ksort(self::$filters[$name]);
    }

    public static function apply(string $name, $value, ...$more)
    {
        foreach (self::$filters[$name] ?? [] as $filters) {
            foreach ($filters as $filter) {
                $value = call_user_func($filter, $value, ...$more);
            }
        }
        return $value;
    }
}

abstract class Model implements JsonSerializable
{
    protected const RULES = [];
    private array $attributes = [];

    public static function create(array $input): static
    {
        $model = new static();
        foreach (static::RULES as $field => $rules) {
            foreach (explode('|', $rules) as $rule) {
                [$name, $limit] = array_pad(explode(':', $rule), 2, null);
                if (!self::passes($name, $input[$field] ?? null, $limit)) {
                    throw new InvalidArgumentException("$field fails the rule $name");
                }
            }
            $model->$field = $input[$field];
        }
        return $model;
    }

    private static function passes(string $rule, $value, ?string $limit): bool
    {
        return match ($rule) {
            'required' => !empty($value),
            'number' => is_numeric($value),
            'max' => strlen($value) <= $limit,
            'email' => preg_match('/^[\w.]+@\w+(\.\w+)+$/', $value) === 1,
        };
    }

    public function __get(string $name)
    {
        $getter = 'get' . ucfirst($name);
        return method_exists($this, $getter) ? $this->$getter() : $this->attributes[$name];
    }

    public function __set(string $name, $value): void
    {
        $this->attributes[$name] = $value;
    }

    public function jsonSerialize(): array
    {
        return array_diff_key($this->attributes, ['email' => true, 'body' => true]);
    }
}

final class Post extends Model
{
    protected const RULES = [
        'title' => 'required|max:38', 'body' => 'required', 'email' => 'required|email', 'time' => 'number',
    ];
    public array $replies = [];

    protected function getSlug(): string
    {
        return trim(preg_replace('/[^a-z0-9]+/', '-', strtolower($this->title)), '-');
    }

    protected function getAuthor(): string
    {
        return strstr($this->email, '@', true);
    }

    public function walk(int $depth = 0): Generator
    {
        yield $depth => $this;
        foreach ($this->replies as $reply) {
            yield from $reply->walk($depth + 1);
        }
    }
}

function escape(string $text): string
{
    return htmlspecialchars($text, ENT_QUOTES);
}

function paragraphs(string $text): string
{
    $html = [];
    $inList = false;
    foreach (explode("\n", $text) as $line) {
        $isItem = $line !== '' && $line[0] === '-';
        if ($isItem != $inList) {
            $html[] = $isItem ? '<ul>' : '</ul>';
            $inList = $isItem;
        }
        $html[] = $isItem ? '<li>' . ltrim($line, '- ') . '</li>' : "<p>$line</p>";
    }
    return implode("\n", $html) . ($inList ? '</ul>' : '');
}

function excerpt(string $html, int $length): string
{
    $text = '';
    for ($i = 0, $inTag = false; $i < strlen($html) && strlen($text) < $length; $i++) {
        if ($html[$i] === '<' || $html[$i] === '>') {
            $inTag = $html[$i] === '<';
        } elseif (!$inTag) {
            $text .= $html[$i];
        }
    }
    return $text;
}

function printThread(Post $first, array $topics): void
{
    ?><h1 id="<?= $first->slug ?>"><?= escape($first->title) ?></h1>
    <?php foreach ($first->walk() as $depth => $post) : ?>
        <article class="depth-<?= min($depth, 4) ?>" title="<?= excerpt($post->html, 30) ?>">
        <b><?= escape($post->author) ?></b> <time><?= gmdate('j M Y, H:i', $post->time) ?></time>
        <?= $post->html ?></article>
    <?php endforeach;
    foreach ($topics as $topic => $count) {
        printf('<a href="/topics/%s">%s (%d)</a>', urlencode($topic), $topic, $count);
    }
}

Hooks::add('body', 'paragraphs', 20);
Hooks::add('body', 'escape', 1);
Hooks::add('body', fn($text) => preg_replace(['/\*(\w+)\*/', '/`(\w+)`/'], ['<em>$1</em>', '<code>$1</code>'], $text));
Hooks::add('body', fn($text) => preg_replace_callback('/@(\w+)/', fn($m) => "<a href=\"/~$m[1]\">$m[0]</a>", $text));
Hooks::add('body', fn($text) => strtr($text, [':)' => '&#x263a;', '...' => '&hellip;']));

function sentence(int $length): string
{
    static $words = [
        'the', 'kernel', 'build', 'fails', 'when', 'I', 'run', '`make`', 'with', '*two*', 'jobs', 'thanks', '@admin',
        'patch', "doesn't", 'apply', '<stdin>', 'cache', 'works', 'again...', ':)', 'driver', 'after', 'update',
    ];
    for ($chosen = []; count($chosen) < $length;) {
        $chosen[] = $words[mt_rand() % count($words)];
    }
    return ucfirst(implode(' ', $chosen));
}

mt_srand(2);
$digest = hash_init('crc32b');
for ($thread = 0; $thread < 2500; $thread++) {
    $posts = $topics = $errors = [];
    while (count($posts) < 12) {
        $form = json_encode([
            'title' => sentence(mt_rand(3, 6)), 'email' => 'user' . mt_rand(1, 99) . '@example.org',
            'body' => sentence(12) . "\n- " . sentence(3) . "\n- " . sentence(4) . "\n" . sentence(8),
            'time' => 1700000000 + mt_rand(0, 9999999),
        ]);
        try {
            $post = Post::create(json_decode($form, true));
        } catch (InvalidArgumentException $e) {
            $errors[] = $e->getMessage();
            continue;
        }
        $post->html = Hooks::apply('body', $post->body);
        foreach (preg_split('/\W+/', strtolower($post->body)) as $word) {
            if (strlen($word) > 4) {
                $topics[$word] = ($topics[$word] ?? 0) + 1;
            }
        }
        if ($posts) {
            $posts[mt_rand(0, count($posts) - 1)]->replies[] = $post;
        }
        $posts[] = $post;
    }
    arsort($topics);
    ob_start();
    printThread($posts[0], array_slice($topics, 0, 5));
    usort($posts, fn($a, $b) => $b->time - $a->time);
    echo json_encode(['latest' => array_slice($posts, 0, 3), 'errors' => array_unique($errors)]);
    hash_update($digest, ob_get_clean());
}
echo hash_final($digest), "\n";

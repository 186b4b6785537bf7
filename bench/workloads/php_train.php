<?php
// A shop: routes requests through middleware to controllers, and renders pages with an interpreted template language.
declare(strict_types=1);

final class Template
{
    private array $nodes;

    public function __construct(string $source)
    {
        $tokens = preg_split('/(\{\{.*?\}\}|\{%.*?%\})/s', $source, -1, PREG_SPLIT_DELIM_CAPTURE | PREG_SPLIT_NO_EMPTY);
        $this->nodes = self::parse($tokens);
    }

    private static function parse(array &$tokens): array
    {
        $nodes = [];
        while (($token = array_shift($tokens)) !== null && $token !== '{% end %}') {
            if (preg_match('/^\{% for (\w+) in ([\w.]+) %\}$/', $token, $m)) {
                $nodes[] = ['kind' => 'for', 'name' => $m[1], 'path' => $m[2], 'body' => self::parse($tokens)];
            } elseif (preg_match('/^\{% if ([\w.]+) %\}$/', $token, $m)) {
                $nodes[] = ['kind' => 'if', 'path' => $m[1], 'body' => self::parse($tokens)];
            } elseif (str_starts_with($token, '{{')) {
                $filters = array_map('trim', explode('|', substr($token, 2, -2)));
                $nodes[] = ['kind' => 'print', 'path' => array_shift($filters), 'filters' => $filters];
            } else {
                $nodes[] = ['kind' => 'text', 'text' => $token];
            }
        }
        return $nodes;
    }

    public function render(array $context, ?array $nodes = null): string
    {
        $html = '';
        foreach ($nodes ?? $this->nodes as $node) {
            switch ($node['kind']) {
                case 'text':
                    $html .= $node['text'];
                    break;
                case 'if':
                    $html .= self::find($context, $node['path']) ? $this->render($context, $node['body']) : '';
                    break;
                case 'for':
                    foreach (self::find($context, $node['path']) as $item) {
                        $html .= $this->render([$node['name'] => $item] + $context, $node['body']);
                    }
                    break;
                default:
                    $value = self::find($context, $node['path']);
                    foreach ($node['filters'] as $filter) {
                        $value = match ($filter) {
                            'money' => number_format($value / 100, 2),
                            'title' => ucwords($value),
                            'url' => rawurlencode($value),
                        };
                    }
                    $html .= htmlspecialchars((string) $value);
            }
        }
        return $html;
    }

    private static function find(mixed $value, string $path): mixed
    {
        foreach (explode('.', $path) as $key) {
            if (is_array($value)) {
                $value = $value[$key] ?? null;
            } else {
                $value = method_exists($value, $key) ? $value->$key() : $value->$key;
            }
        }
        return $value;
    }
}

class Product
{
    public function __construct(public int $id, public string $name, protected int $cents, public array $tags)
    {
    }

    public function price(): int
    {
        return $this->cents;
    }
}

final class Offer extends Product
{
    public function price(): int
    {
        return intdiv(parent::price() * 85, 100);
    }
}

final class HttpError extends RuntimeException
{
}

final class Request
{
    public string $path;
    public array $query = [];
    public array $session = [];

    public function __construct(string $url, public string $cookie)
    {
        $parts = parse_url($url);
        $this->path = rtrim($parts['path'], '/');
        parse_str($parts['query'] ?? '', $this->query);
    }
}

final class Shop
{
    private const ROUTES = ['/search/{word}' => 'search', '/product/{id}' => 'product', '/cart/{id}' => 'cart'];
    private array $templates = [];

    public function __construct(private array $products)
    {
    }

    public function handle(Request $request): string
    {
        foreach (self::ROUTES as $route => $action) {
            $pattern = preg_replace('/\{(\w+)\}/', '(?<$1>[^/]+)', $route);
            if (preg_match("#^$pattern$#", $request->path, $arguments)) {
                return $this->$action($request, ...array_filter($arguments, 'is_string', ARRAY_FILTER_USE_KEY));
            }
        }
        throw new HttpError("no route for {$request->path}", 404);
    }

    private function search(Request $request, string $word): string
    {
        $found = array_filter($this->products, fn(Product $p) => in_array($word, $p->tags, true));
        usort($found, fn(Product $a, Product $b) => $a->price() <=> $b->price() ?: strcmp($a->name, $b->name));
        $page = array_slice($found, 8 * (int) ($request->query['page'] ?? 0), 8);
        $this->templates['search'] ??= new Template('<h1>{{ word | title }}</h1><ul>{% for p in page %}<li>'
            . '<a href="/product/{{ p.id }}">{{ p.name | title }}</a> {{ p.price | money }}</li>{% end %}</ul>');
        return $this->templates['search']->render(compact('word', 'page'));
    }

    private function product(Request $request, string $id): string
    {
        $product = $this->products[(int) $id] ?? throw new HttpError("no product $id", 404);
        $template = new Template('<h1>{{ p.name }}</h1>{% if offer %}<b>On offer</b>{% end %}{{ p.price | money }}'
            . '{% for tag in p.tags %}<a href="/search/{{ tag | url }}">{{ tag }}</a>{% end %}');
        return $template->render(['p' => $product, 'offer' => $product instanceof Offer]);
    }

    private function cart(Request $request, string $id): string
    {
        $cart = &$request->session['cart'];
        $cart[$id % count($this->products)] = 1 + $id % 3;
        $cart = array_slice($cart, -6, null, true);
        $total = 0;
        $lines = [];
        foreach ($cart as $key => $amount) {
            $total += $amount * $this->products[$key]->price();
            $lines[] = sprintf('%d x %s', $amount, $this->products[$key]->name);
        }
        return json_encode(['lines' => $lines, 'total' => $total, 'tax' => round($total * 0.19)]);
    }
}

mt_srand(1);
$words = explode(' ', 'oak steel lamp chair desk shelf red green "mini" large round folding garden R&D kitchen wool');
$word = fn() => $words[mt_rand(0, count($words) - 1)];
$products = [];
for ($id = 0; $id < 150; $id++) {
    $class = $id % 5 ? Product::class : Offer::class;
    $products[] = new $class($id, "{$word()} {$word()} no. $id", mt_rand(199, 250000), [$word(), $word(), $word()]);
}

$sessions = [];
$middleware = [
    function (Request $request, callable $next) use (&$sessions): string {
        $key = md5($request->cookie);
        $request->session = isset($sessions[$key]) ? unserialize($sessions[$key]) : ['visits' => 0, 'cart' => []];
        $request->session['visits']++;
        try {
            return $next($request);
        } finally {
            $sessions[$key] = serialize($request->session);
        }
    },
    function (Request $request, callable $next): string {
        try {
            return "200\n" . $next($request);
        } catch (HttpError $e) {
            return $e->getCode() . "\n" . ucfirst($e->getMessage());
        }
    },
];
$wrap = fn(callable $next, callable $layer) => fn(Request $request) => $layer($request, $next);
$application = array_reduce($middleware, $wrap, (new Shop($products))->handle(...));

$checksum = 0;
for ($i = 0; $i < 30000; $i++) {
    $url = match ($i % 7) {
        0, 3 => "/search/{$word()}?" . http_build_query(['page' => mt_rand(0, 2), 'from' => 'home page']),
        1, 4, 5 => '/product/' . mt_rand(0, 160) . '/',
        default => '/cart/' . mt_rand(0, 999),
    };
    $checksum = crc32($checksum . $application(new Request($url, 'visitor' . mt_rand(0, 300))));
}
echo $checksum, "\n";

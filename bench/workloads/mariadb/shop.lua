-- A script for sysbench. Each client runs a series of transactions that depends only on the seed and its number, and
-- then stores a checksum of all that it read.
sysbench.cmdline.options = {
  seed = {"Seed of the series", 1},
  transactions = {"Transactions of each client", 100},
  orders = {"Percentage of orders", 30},
  reports = {"Percentage of reports; the rest is browsing", 10},
}

local connection, state
local answer = 0

local function random(limit)
  state = state * 48271 % 2147483647
  return 1 + state % limit
end

-- Adds a query's rows to the checksum, and returns its first value.
local function read(query, ...)
  local rows, first = connection:query(query:format(...))
  for _ = 1, rows.nrows do
    local row = rows:fetch_row()
    first = first or row[1]
    for _, byte in ipairs({table.concat(row, " "):byte(1, -1)}) do answer = (answer * 31 + byte) % 2147483647 end
  end
  return first
end

local function write(statement, ...) connection:query(statement:format(...)) end

local function order()
  local account, item = random(5000), random(20000)
  write("BEGIN")
  local cents = read("SELECT round(price * 100 * %d) FROM items WHERE id = %d", random(9), item)
  write("UPDATE accounts SET spent = spent + %s, orders = orders + 1 WHERE id = %d", cents, account)
  write("INSERT INTO orders (account, item, cents) VALUES (%d, %d, %s)", account, item, cents)
  write("COMMIT")
end

local function browse()
  local maker = read("SELECT maker, i.name, m.name FROM items i JOIN makers m ON m.id = i.maker WHERE i.id = %d",
    random(20000))
  read("SELECT id, price FROM items WHERE maker = %s ORDER BY price, id LIMIT 3", maker)
end

local function report()
  local first = random(19000)
  read([[SELECT country, sum(price), count(DISTINCT maker) FROM items i JOIN makers m ON m.id = i.maker
    WHERE i.id BETWEEN %d AND %d AND i.name NOT LIKE '%%ab%%' GROUP BY country ORDER BY 2 DESC, 1 LIMIT 3]],
    first, first + 400)
end

-- Sysbench asks for this function, but only the thread_run that is replaced here would call it or heed its limits.
function event() end

function thread_run(client)
  connection, state = sysbench.sql.driver():connect(), sysbench.opt.seed * 1000003 + client * 7919
  for _ = 1, sysbench.opt.transactions do
    local draw = random(100)
    if draw <= sysbench.opt.orders then
      order()
    elseif draw <= sysbench.opt.orders + sysbench.opt.reports then
      report()
    else
      browse()
    end
  end
  write("INSERT INTO answers VALUES (%d, %d)", client, answer)
  connection:disconnect()
end

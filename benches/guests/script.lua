local state = ...
local sum = 0

local function random(limit)
  state = (state * 1103515245 + 12345) % 2147483648
  return (state >> 8) % limit + 1
end

local function record(value)
  sum = (sum * 31 + value) % 1000000007
end

local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end
record(fibonacci(21))

local composite, primes = {}, 0
for i = 1, 20000 do composite[i] = false end
for i = 2, #composite do
  if not composite[i] then
    primes = primes + 1
    for multiple = i * i, #composite, i do composite[multiple] = true end
  end
end
record(primes)

local numbers = {}
for i = 1, 1500 do numbers[i] = random(100000) end
table.sort(numbers, function(a, b) return a > b end)
for i = 1, #numbers, 50 do record(numbers[i]) end

local words, counts = {}, {}
for i = 1, 1500 do
  words[i] = string.char(96 + random(26), 96 + random(26)) .. random(9)
end
for word in table.concat(words, " "):gmatch("%a+") do
  counts[word] = (counts[word] or 0) + 1
end
for _, word in ipairs(words) do record(counts[word:sub(1, 2)]) end

local Body = {}
Body.__index = Body
function Body:step(dt)
  self.speed = self.speed - self.position * dt
  self.position = self.position + self.speed * dt
end
local bodies = {}
for i = 1, 100 do
  bodies[i] = setmetatable({ position = random(1000) / 10, speed = 0.0 }, Body)
end
for _ = 1, 150 do
  for i = 1, #bodies do bodies[i]:step(0.01) end
end
for _, body in ipairs(bodies) do record(body.position * 1000 // 1 | 0) end

local function tree(depth)
  if depth == 0 then return { random(100) } end
  return { tree(depth - 1), tree(depth - 1) }
end
local function total(node)
  if node[2] then return total(node[1]) + total(node[2]) end
  return node[1]
end
record(total(tree(10)))

return sum

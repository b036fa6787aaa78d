-- Makes trees of tables, closures and strings beside a cache that keeps some of them.
local function tree(depth)
  if depth == 0 then return {} end
  return { tree(depth - 1), tree(depth - 1) }
end

local function count(node)
  return node[1] and 1 + count(node[1]) + count(node[2]) or 1
end

local cache, checksum = {}, 0
for round = 1, 1200 do
  local root, parts = tree(8), {}
  for i = 1, 100 do
    local label = "item" .. round .. ":" .. i
    parts[i] = (function() return label:upper() end)()
  end
  local text = table.concat(parts, ",")
  cache[round % 200] = { root, text }
  checksum = checksum + count(root) + #text
end
print("checksum " .. checksum)

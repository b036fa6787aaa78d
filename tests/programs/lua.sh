#!/bin/sh
lua5.4 - <<'END'
local function tree(depth)
    if depth == 0 then return { label = ("x"):rep(50) .. depth } end
    return { tree(depth - 1), tree(depth - 1) }
end
local function walk(node)
    if node.label then return coroutine.yield(#node.label) end
    walk(node[1])
    walk(node[2])
end
local kept = tree(14)
for round = 1, 12 do
    local total = 0
    for length in coroutine.wrap(function() walk { kept, tree(13) } end) do total = total + length end
    print(round, total)
end
END

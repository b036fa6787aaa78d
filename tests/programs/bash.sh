#!/bin/sh
bash <<'END'
declare -A table
padding=$(printf '%0200d' 0)
for ((i = 0; i < 15000; i++)); do
    table[key$((i * 7919 % 3001))]+="${padding:i % 200} $i"
    ((i % 3000)) || echo "$(echo "${#table[@]}" | cat) entries"
done
printf '%s\n' "${table[@]}" | sort | cksum
END

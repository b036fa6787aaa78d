#!/bin/sh
export GIT_CONFIG_NOSYSTEM=1 GIT_AUTHOR_DATE='2020-01-01 00:00Z' GIT_COMMITTER_DATE='2020-01-01 00:00Z'
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE XDG_CONFIG_HOME
git init -q -b main repository
cd repository || exit
for step in 2 3 4 5; do
    for file in 1 2 3; do seq "$file" 20000 | sed "0~${step}00d" >"file$file"; done
    git add .
    git -c user.name=Test -c user.email=test@example.com commit -q -m "Step $step"
done
git -c pack.threads=2 gc -q --aggressive
git fsck --strict
git log -p | cksum
git blame file1 | cksum

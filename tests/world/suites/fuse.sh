#!/bin/bash
# A libfuse file system leaks while files and directories are open. The kernel holds their records.
# collect_every=256K
# refuses=/dev/fuse may hold pointers
read -ra flags < <(pkg-config --cflags --libs fuse3)
cc -O2 -o filesystem "$WORLD/filesystem.c" "${flags[@]}"
mkdir mounted
$UNDER ./filesystem -f mounted &
server=$!
until mountpoint -q mounted; do kill -0 "$server" && sleep 0.1; done
/usr/bin/python3 -B - <<'END'
import os
files = [os.open(f"mounted/{number}", os.O_RDONLY) for number in range(20)]
directories = [os.open("mounted", os.O_RDONLY) for _ in range(20)]
for number in range(100):
    os.stat(f"mounted/other{number}")
for file, directory in zip(files, directories):
    print(os.read(file, 100), os.listdir(directory))
END
umount mounted
wait "$server"

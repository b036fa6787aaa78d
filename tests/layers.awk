# Includes run one way: a folder under src/ includes only itself and the folders before it. The
# tenure program shares only base and the snapshot format with the library.
BEGIN {
    count = split("base os heap gc audit runtime", folders)
    for (i = 1; i <= count; i++)
        for (j = 1; j <= i; j++) allowed[folders[i], folders[j]]
    allowed["cli", "cli"]
    allowed["cli", "base"]
}

/^# *include *"[^"]*\// {
    split(FILENAME, from, "/")
    split($0, quoted, "\"")
    split(quoted[2], to, "/")
    if (from[2] == "cli" && quoted[2] == "audit/snapshot_format.h") next
    if (!((from[2], to[1]) in allowed)) {
        print FILENAME ":" FNR ": " from[2] " may not include " quoted[2]
        failed = 1
    }
}

END { exit failed }

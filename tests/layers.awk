# Holds src/ and preload/ to the layout in docs/design.md.
function fail(why) {
    print FILENAME ":" FNR ": " why
    failed = 1
}

BEGIN {
    count = split("base os heap world roots gc objects merge profile audit modes runtime preload", folders)
    for (i = 1; i <= count; i++)
        for (j = 1; j <= i; j++) allowed[folders[i], folders[j]]
    allowed["cli", "cli"]
    allowed["cli", "base"]
}

FNR == 1 {
    split(FILENAME, path, "/")
    folder = path[1] == "src" ? path[2] : path[1]
}

/^# *include *"[^"]*\// {
    split($0, quoted, "\"")
    split(quoted[2], to, "/")
    if (folder == "cli" && quoted[2] == "audit/snapshot_format.h") next
    if (!((folder, to[1]) in allowed)) fail(folder " may not include " quoted[2])
}

folder != "os" && /os_call|cpu_system_call/ { fail("system calls belong in os/") }

folder != "cli" && FILENAME !~ /x86_64/ && /REG_R|mcontext|__m128|_mm_|>> 47|__asm__ volatile[(]"[^"]/ {
    fail("what is particular to the processor belongs in os/x86_64/")
}

END { exit failed }

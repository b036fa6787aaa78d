// Loses 300 MB through new, and says whether half of that was ever resident.
#include <cstdio>
#include <cstring>
#include <sys/resource.h>

static void *volatile sink;

extern "C" void run() {
    for (int i = 0; i < 300000; i++) sink = memset(new char[1000], 1, 1000);
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    puts(usage.ru_maxrss > 150 * 1024 ? "grew" : "bounded");
}

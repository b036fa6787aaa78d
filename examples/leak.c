/* Keeps the latest thousand of a million records, and frees none of the others. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { RECORDS = 1000000, KEPT = 1000, RECORD_SIZE = 500 };

int main(void) {
    static unsigned char *latest[KEPT];
    unsigned long checksum = 0;
    for (int i = 0; i < RECORDS; i++) {
        unsigned char *record = malloc(RECORD_SIZE);
        if (!record) return EXIT_FAILURE;
        if (latest[i % KEPT]) checksum += latest[i % KEPT][i % RECORD_SIZE];
        latest[i % KEPT] = memset(record, i, RECORD_SIZE);
    }

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("checksum %lu, peak memory %ld MB\n", checksum, usage.ru_maxrss / 1024);
}

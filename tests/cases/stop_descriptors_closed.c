/* Collection works after a raw system call has closed every descriptor, and leaves the lowest
 * numbers free for the program, which counts on getting them. */
#include "everyday.h"
#include <sys/syscall.h>

enum { SAVED_STDERR = 50 };

int main(void) {
    churn_with_everyday_roots();
    MUST(dup2(STDERR_FILENO, SAVED_STDERR) == SAVED_STDERR);
    skip_unless(syscall(SYS_close_range, SAVED_STDERR + 1, ~0U, 0) == 0);
    MUST(syscall(SYS_close_range, 0, SAVED_STDERR - 1, 0) == 0);
    collect(0);
    collect(OLDEST);

    int numbers[8];
    for (int i = 0; i < COUNT(numbers); i++) numbers[i] = dup(SAVED_STDERR);
    for (int i = 0; i < COUNT(numbers); i++)
        REQUIRE(numbers[i] == i, "a collection took descriptor %d", i);
    churn_with_everyday_roots();
}

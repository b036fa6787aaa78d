/* A kernel worker thread takes no signal. Waiting for it in every stop would hang this case. */
#include "case.h"
#include <linux/io_uring.h>
#include <sys/syscall.h>

int main(void) {
    struct io_uring_params parameters = {.flags = IORING_SETUP_SQPOLL};
    skip_unless(syscall(SYS_io_uring_setup, 4, &parameters) >= 0);
    void *witness = new_block();

    /* The library says once why it reclaims nothing. */
    int errors = dup(STDERR_FILENO), collections = 0;
    MUST(dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) == STDERR_FILENO);
    for (int round = 0; round < 20; round++) collections += try_collect(OLDEST);
    MUST(dup2(errors, STDERR_FILENO) == STDERR_FILENO);

    REQUIRE(collections == 0, "collected although io_uring may hold pointers");
    check_block(witness, "the stack");
}

/* A pending aio_read is known only to a thread of the C library. The request and its buffer stay
 * alive, and the read is not interrupted. */
#include "case.h"
#include <aio.h>

static void on_completion(union sigval value) {
    struct aiocb *request = value.sival_ptr;
    REQUIRE(!is_reclaimed(request), "lost a pending request");
    MUST(aio_error(request) == 0 && aio_return(request) == BLOCK);
    retire_block((void *)request->aio_buf, "a pending aio_read");
    free_for_verdict(request);
    sem_post(&released);
}

NOINLINE static void plant(int fd) {
    struct aiocb *request = touched(BLOCK);
    *request = (struct aiocb){.aio_fildes = fd,
                              .aio_buf = touched(BLOCK),
                              .aio_nbytes = BLOCK,
                              .aio_sigevent = {.sigev_notify = SIGEV_THREAD,
                                               .sigev_notify_function = on_completion,
                                               .sigev_value.sival_ptr = request}};
    MUST(aio_read(request) == 0);
}

int main(void) {
    int ends[2];
    MUST(pipe(ends) == 0);
    plant(ends[0]);
    scrub();
    churn(GARBAGE);

    char data[BLOCK];
    MUST(write(ends[1], fill(data, BLOCK), BLOCK) == BLOCK);
    await(&released);
}

/* Uses every part of the library once, briefly. Any request may be refused in the documented way,
 * but what was granted must stay intact. */
#include <malloc.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "../support/asking.h"
#include "plan.h"

static atomic_bool was_refused;

#define GRANTED(succeeded, error) granted((errno = 0, (succeeded)), #succeeded, error)

static bool granted(bool succeeded, const char *call, int error) {
    REQUIRE(succeeded || errno == error, "%s failed with errno %d", call, errno);
    if (!succeeded) was_refused = true;
    return succeeded;
}

/* Large blocks are written only at their ends, to keep a run short. */
struct held {
    unsigned char *block;
    size_t size;
};

static size_t end_bytes(size_t size) { return size < 2 * PAGE ? size / 2 : PAGE; }

static struct held written(unsigned char *block, size_t size) {
    fill(block, end_bytes(size));
    fill(block + size - end_bytes(size), end_bytes(size));
    return (struct held){block, size};
}

static void check(struct held held) {
    size_t bytes = end_bytes(held.size);
    REQUIRE(!held.block || (!is_reclaimed(held.block) && intact(held.block, bytes) &&
                            intact(held.block + held.size - bytes, bytes)),
            "lost a block of %zu bytes", held.size);
}

static struct held take(size_t size) {
    unsigned char *block;
    return GRANTED(block = malloc(size), ENOMEM) ? written(block, size) : (struct held){0};
}

static void release(struct held *held) {
    check(*held);
    free(held->block);
    *held = (struct held){0};
}

static void resize(struct held *held, size_t size) {
    unsigned char *block;
    if (!GRANTED(block = realloc(held->block, size), ENOMEM)) return;
    if (size >= held->size) check((struct held){block, held->size});
    *held = written(block, size);
}

static void collect(int generation) {
    scrub();
    if (is_collect_mode()) GRANTED(tenure_collect(generation) == 0, EAGAIN);
}

static void compact(void) {
    scrub();
    if (tenure_compact() != 0 && errno != ENOTSUP) granted(false, "tenure_compact", EAGAIN);
}

static void use_every_size(void) {
    static const size_t sizes[] = {24, 700, 20 * KB, 200 * KB, 5 * MB, 11 * MB, 40 * MB, 100};
    struct held growing = {0}, fences[COUNT(sizes)];
    for (int i = 0; i < COUNT(sizes); i++) {
        void *block;
        if (GRANTED(block = calloc(1, sizes[i]), ENOMEM)) {
            MUST(is_all(block, 0, end_bytes(sizes[i])));
            free(written(block, sizes[i]).block);
        }
        if (GRANTED(block = memalign(MB, sizes[i]), ENOMEM)) MUST((uintptr_t)block % MB == 0);
        free(block);
        resize(&growing, sizes[i]);
        fences[i] = take(sizes[i]);
    }
    release(&growing);
    for (int i = 0; i < COUNT(sizes); i++) release(&fences[i]);
    malloc_trim(0);
}

static void *hold_blocks_until_told(void *barrier) {
    struct held mine[] = {take(48), take(3 * KB), take(100 * KB)};
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    for (int i = 0; i < COUNT(mine); i++) release(&mine[i]);
    return NULL;
}

static void with_another_thread(void (*work)(void)) {
    pthread_barrier_t barrier;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    bool started =
        GRANTED(!(errno = pthread_create(&thread, NULL, hold_blocks_until_told, &barrier)), EAGAIN);
    if (started) pthread_barrier_wait(&barrier);
    work();
    if (!started) return;
    pthread_barrier_wait(&barrier);
    join(thread);
}

NOINLINE static void send_block(int descriptor) {
    struct held held = take(BLOCK);
    MUST(write(descriptor, &held, sizeof held) == sizeof held);
}

static void receive_block(const int ends[2]) {
    struct held held;
    MUST(read(ends[0], &held, sizeof held) == sizeof held);
    release(&held);
    MUST(close(ends[0]) == 0 && close(ends[1]) == 0);
}

NOINLINE static void register_block(int epoll, int descriptor) {
    struct epoll_event event = {EPOLLIN, {take(BLOCK).block}};
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, descriptor, &event) == 0);
}

static void leave_blocks_with_the_kernel(void) {
    int channels[3][2], epoll = epoll_create1(0);
    MUST(pipe(channels[0]) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, channels[1]) == 0 &&
         socketpair(AF_UNIX, SOCK_DGRAM, 0, channels[2]) == 0);
    for (int i = 0; i < COUNT(channels); i++) send_block(channels[i][1]);
    register_block(epoll, channels[0][0]);
    collect(0);
    collect(OLDEST);
    struct epoll_event event;
    MUST(epoll_wait(epoll, &event, 1, 0) == 1 && close(epoll) == 0);
    release(&(struct held){event.data.ptr, BLOCK});
    for (int i = 0; i < COUNT(channels); i++) receive_block(channels[i]);
}

NOINLINE static void store_block(struct held *place) { *place = take(BLOCK); }

static void point_from_old_to_young(void) {
    struct held *in_heap, *shared = map_anonymous(PAGE, MAP_SHARED);
    struct held *private = map_anonymous(PAGE, MAP_PRIVATE);
    if (!GRANTED(in_heap = calloc(1, 100 * KB), ENOMEM)) return;
    bool is_added = GRANTED(tenure_add_roots(shared, PAGE) == 0, ENOMEM);
    void *places[] = {in_heap, shared, private};
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < COUNT(places); i++) store_block(places[i]);
        collect(0);
        for (int i = 0; i < COUNT(places); i++) release(places[i]);
    }
    MUST(!is_added || tenure_remove_roots(shared, PAGE) == 0);
    free(in_heap);
}

static struct held crowd[600];

static void use_a_child(void) {
    pid_t child = fork();
    MUST(child >= 0);
    if (child == 0) {
        struct held held = take(5 * KB);
        collect(OLDEST);
        release(&held);
        for (int i = 0; i < COUNT(crowd); i++) check(crowd[i]);
        _exit(was_refused ? EXIT_REFUSED : 0);
    }
    int status = reap_within(child, 60);
    REQUIRE(!status || status == W_EXITCODE(EXIT_REFUSED, 0), "the child's status is %#x", status);
    if (status) was_refused = true;
}

/* Enough is live for marking helpers to start, and then so little that pages can be merged. */
static void thin_out_a_crowd(void) {
    for (int i = 0; i < COUNT(crowd); i++) crowd[i] = take(1000);
    collect(OLDEST);
    for (int i = 0; i < COUNT(crowd); i++)
        if (i % 15) release(&crowd[i]);
    compact();
    use_a_child();
    for (int i = 0; i < COUNT(crowd); i += 2) release(&crowd[i]);
    compact();
    for (int i = 0; i < COUNT(crowd); i++) release(&crowd[i]);
    malloc_trim(0);
}

struct node {
    struct node *next;
    long number;
    char padding[200];
};

static void finalize(void *object) { MUST(((struct node *)object)->number == -1); }

/* Returns a handle to nodes that are numbered down to 0, with garbage between them. */
NOINLINE static tenure_handle *new_list(const tenure_layout *layout, long *length) {
    struct node *head = NULL, *node;
    for (int i = 0; i < 1500; i++) {
        if (!GRANTED(node = tenure_new(layout), ENOMEM)) continue;
        node->number = -1;
        if (i % 500 == 1 && tenure_set_finalizer(node, finalize) != 0)
            granted(false, "tenure_set_finalizer", errno == EAGAIN ? EAGAIN : ENOMEM);
        if (i % 10) continue;
        node->next = head;
        node->number = (*length)++;
        head = node;
    }
    tenure_handle *handle;
    GRANTED(handle = tenure_handle_new(head, TENURE_STRONG), ENOMEM);
    return handle;
}

static void move_objects(void) {
    tenure_layout *layout;
    if (!GRANTED(layout = tenure_layout_new(sizeof(struct node), &(size_t){0}, 1), ENOMEM)) return;
    long length = 0;
    tenure_handle *handle = new_list(layout, &length);
    if (!handle) return;
    compact();
    tenure_wait_for_finalizers();
    for (const struct node *node = tenure_handle_get(handle); node; node = node->next)
        MUST(!is_reclaimed(node) && node->number == --length);
    MUST(length == 0);
    tenure_handle_free(handle);
}

static void ask_for_everything(void) {
    for (enum request_kind kind = REQUEST_SNAPSHOT; kind <= REQUEST_TRIM; kind++) {
        int answer = ask_self(kind);
        MUST(answer < 0 || close(answer) == 0);
    }
}

int main(void) {
    struct held kept = take(BLOCK);
    use_every_size();
    with_another_thread(leave_blocks_with_the_kernel);
    point_from_old_to_young();
    with_another_thread(thin_out_a_crowd);
    ask_for_everything();
    /* What remains is the C library's, and slots in quarantine or in another thread's cache. */
    size_t live = statistics().live_bytes;
    REQUIRE(live < MB, "%zu bytes are still in use", live);
    if (is_collect_mode()) move_objects();
    release(&kept);
    return was_refused ? EXIT_REFUSED : 0;
}

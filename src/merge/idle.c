#include "merge/idle.h"

#include <pthread.h>

#include "base/request.h"
#include "heap/purge.h"
#include "merge/merge.h"
#include "os/blame.h"
#include "os/clock.h"
#include "os/filter.h"
#include "os/process.h"
#include "os/signals.h"
#include "world/pause.h"

/* Between two steps of a round, so that the program runs for about half of the time. */
#define BREATH (5 * MILLISECOND)

/* Ticks come each second until this many have passed without a free, which is time for arenas to
 * prove quiet and for a deep survey. Then the wait doubles, up to the longest rest of an arena. */
enum { EAGER_TICKS = 8, MAX_DOUBLINGS = 10 };

static PER_PROCESS bool main_has_left; /* under the pause lock */
static PER_PROCESS bool is_eager;      /* a tick will come within a second, or none ever can */
static PER_PROCESS unsigned quiet_ticks;
static pthread_key_t main_key;
static bool has_main_key, has_given_up;

static void give_up(const char *why) {
    STORE(is_eager, true);
    if (!__atomic_exchange_n(&has_given_up, true, __ATOMIC_RELAXED))
        os_warn_of_loss("not compacting while idle", why);
}

/* A signal for the whole process can wake one thread and be taken by another, which leaves the
 * first with an EINTR that nothing resumes. So the timer names a thread while one is sure to last.
 */
static bool set_timer(uint64_t delay) {
    if (!os_idle_timer)
        os_idle_timer =
            os_timer_new(request_value(MERGE_IDLE_TOKEN), main_has_left ? 0 : os_process_id());
    if (os_timer_set(os_idle_timer, delay, 0)) return true;
    give_up(os_blame(os_timer_refusal(), "cannot set a timer"));
    return false;
}

static void on_freeing(void) {
    if (LOAD(quiet_ticks)) STORE(quiet_ticks, 0);
    /* What a collection reclaims shows as waste only once a tick has finished the sweep. */
    if (LOAD(is_eager) || (process_options.mode != MODE_COLLECT && !merge_may_gain())) return;
    if (pause_begin(0)) {
        set_timer(SECOND);
        STORE(is_eager, true);
        pause_lock_release();
    } else if (LOAD(os_filter_bars_pauses) && merge_may_gain()) {
        give_up(OS_FILTER_OBSTACLE);
    }
}

void merge_idle_tick(void) {
    if (merge_tick()) {
        set_timer(BREATH);
        return;
    }
    size_t quiet = __atomic_add_fetch(&quiet_ticks, 1, __ATOMIC_RELAXED);
    size_t doublings = min_size(excess_over(quiet, EAGER_TICKS), MAX_DOUBLINGS);
    bool goes_on = merge_may_gain();
    STORE(is_eager, goes_on && !doublings);
    if (goes_on) set_timer(SECOND << doublings);
}

void merge_idle_stop(void) {
    os_timer_stop(os_idle_timer);
    os_idle_timer = 0;
    STORE(is_eager, false);
}

static void on_main_exit(UNUSED void *unused) {
    if (!pause_begin(PAUSE_WAIT_FOR_EVER)) return;
    merge_idle_stop();
    main_has_left = true;
    pause_lock_release();
    on_freeing();
}

void merge_idle_resume(void) {
    if (!LOAD(purge_on_freeing)) return;
    if (has_main_key && os_thread_id() == os_process_id()) pthread_setspecific(main_key, &main_key);
    if (merge_may_gain()) on_freeing();
}

void merge_idle_start(void) {
    has_main_key = pthread_key_create(&main_key, on_main_exit) == 0;
    STORE(purge_on_freeing, on_freeing);
    merge_idle_resume();
}

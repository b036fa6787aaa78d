#include "runtime/requests.h"

#include "base/text.h"
#include "merge/idle.h"
#include "os/answer.h"
#include "os/filter.h"
#include "runtime/answers.h"
#include "runtime/runtime.h"
#include "world/pause.h"
#include "world/request.h"

/* One request waits at a time. An asker whose own was displaced sends it again. */
static PER_PROCESS uint32_t waiting;
static PER_PROCESS bool tick_is_due;
static bool is_caught;

static bool is_wanted_here(void) {
    return process_options.mode != MODE_AUDIT || runtime_is_audited_process();
}

static void serve(const ucontext_t *interrupted, UNUSED void *unused) {
    uint32_t token = __atomic_exchange_n(&waiting, 0, __ATOMIC_SEQ_CST);
    if (token) answers_give(token, interrupted);
    if (__atomic_exchange_n(&tick_is_due, false, __ATOMIC_SEQ_CST)) merge_idle_tick();
}

static void on_request(uint32_t token, const ucontext_t *interrupted) {
    if (token == MERGE_IDLE_TOKEN)
        __atomic_store_n(&tick_is_due, true, __ATOMIC_SEQ_CST);
    else if (token && process_options.inspect)
        __atomic_store_n(&waiting, token, __ATOMIC_SEQ_CST);
    if (LOAD(waiting) || LOAD(tick_is_due)) pause_try_in_handler(serve, interrupted);
}

void requests_show_sign(void) {
    if (!is_caught || !process_options.inspect) return;
    char name[sizeof REQUEST_LISTENER_NAME + 20];
    text_format(name, sizeof name, REQUEST_LISTENER_NAME "%zu", os_filter_count());
    os_sign_show(!is_wanted_here() ? NULL : os_answer_is_possible() ? name : REQUEST_CONFINED_NAME);
}

void requests_start(void) {
    if (!process_options.inspect && !process_options.compact) return;
    is_caught = pause_is_enabled() && request_listen(on_request);
    requests_show_sign();
    if (is_caught && process_options.compact) merge_idle_start();
}

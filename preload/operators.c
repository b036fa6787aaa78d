/* C++'s new and delete: malloc and free, after one test that the program has not replaced them. */
#include "operators.h"

#include "fast_path.h"

_Static_assert(BY_NEW + ARRAY == BY_NEW_ARRAY && BY_NEW + NOTHROW == BY_NEW_NOTHROW &&
                   BY_NEW + ALIGNED == BY_NEW_ALIGNED,
               "a form is an offset from BY_NEW");

#define CALLER __builtin_return_address(0)

/* Every argument is a word in a register, so one signature serves all forms: each reads only those
 * that it has. */
#define DEFINE_NEW(symbol, form)                                   \
    void *symbol(size_t size, size_t second);                      \
    FAST_PATH void *symbol(size_t size, size_t second) {           \
        return new_block(size, (form)&ALIGNED ? second : 0, form); \
    }

#define DEFINE_DELETE(symbol, form)                                   \
    void symbol(void *block, size_t second, size_t third);            \
    FAST_PATH void symbol(void *block, size_t second, size_t third) { \
        delete_block(block, second, third, form);                     \
    }

ALWAYS_INLINE void *new_block(size_t size, size_t alignment, unsigned form) {
    if (UNLIKELY(!LOAD(operator_is_direct[form])))
        return operator_route_new(size, alignment, form, CALLER);
    void *block = !(form & ALIGNED)            ? allocate(size, BY_NEW + form)
                  : is_power_of_two(alignment) ? allocate_aligned(alignment, size, BY_NEW + form)
                                               : NULL;
    return LIKELY(block) ? block : operator_new_failed(size, alignment, form, CALLER);
}

ALWAYS_INLINE void delete_block(void *block, size_t second, size_t third, unsigned form) {
    if (LIKELY(LOAD(operator_is_direct[form])))
        release(block);
    else
        operator_route_delete(block, second, form & SIZED ? third : second, form);
}

NEW_FORMS(DEFINE_NEW)
DELETE_FORMS(DEFINE_DELETE)

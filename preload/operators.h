/* The twenty forms of C++'s new and delete, and where each call must go. */
#pragma once

#include "base/bits.h"

/* A form is a sum of these. Only delete is sized, and never also nothrow. */
enum { ARRAY = 1, NOTHROW = 2, ALIGNED = 4, SIZED = 8, NEW = 0, DELETE = 16, FORM_LIMIT = 32 };

// clang-format off
#define NEW_FORMS(X) \
    X(_Znwm, NEW) \
    X(_Znam, NEW | ARRAY) \
    X(_ZnwmRKSt9nothrow_t, NEW | NOTHROW) \
    X(_ZnamRKSt9nothrow_t, NEW | ARRAY | NOTHROW) \
    X(_ZnwmSt11align_val_t, NEW | ALIGNED) \
    X(_ZnamSt11align_val_t, NEW | ARRAY | ALIGNED) \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, NEW | NOTHROW | ALIGNED) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, NEW | ARRAY | NOTHROW | ALIGNED)

#define DELETE_FORMS(X) \
    X(_ZdlPv, DELETE) \
    X(_ZdaPv, DELETE | ARRAY) \
    X(_ZdlPvm, DELETE | SIZED) \
    X(_ZdaPvm, DELETE | ARRAY | SIZED) \
    X(_ZdlPvRKSt9nothrow_t, DELETE | NOTHROW) \
    X(_ZdaPvRKSt9nothrow_t, DELETE | ARRAY | NOTHROW) \
    X(_ZdlPvSt11align_val_t, DELETE | ALIGNED) \
    X(_ZdaPvSt11align_val_t, DELETE | ARRAY | ALIGNED) \
    X(_ZdlPvmSt11align_val_t, DELETE | ALIGNED | SIZED) \
    X(_ZdaPvmSt11align_val_t, DELETE | ARRAY | ALIGNED | SIZED) \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, DELETE | NOTHROW | ALIGNED) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, DELETE | ARRAY | NOTHROW | ALIGNED)
// clang-format on

/* Set at a form's first call, if the program replaces nothing that it rests on. */
INTERNAL bool operator_is_direct[FORM_LIMIT];

/* For a form that is not known to be direct. Arguments that it lacks are ignored. */
void *operator_route_new(size_t size, size_t alignment, unsigned form, void *caller);
void operator_route_delete(void *block, size_t size, size_t alignment, unsigned form);

/* After a failed attempt: calls the new-handler, tries again, and throws or returns NULL. */
void *operator_new_failed(size_t size, size_t alignment, unsigned form, void *caller);

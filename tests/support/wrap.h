/* For a function that is named to the linker's --wrap. */
#ifndef TESTS_SUPPORT_WRAP_H
#define TESTS_SUPPORT_WRAP_H

/* Declares the original as __real_NAME, and begins the definition that other files will call. */
#define WRAPPER(type, name, ...)                                \
    __typeof__(name) __real_##name, __wrap_##name; /* NOLINT */ \
    type __wrap_##name(__VA_ARGS__)

#endif

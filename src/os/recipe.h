/* How to get from any frame to its caller's, as a few loads and additions.
 *
 * A term is a value plus a constant. The first values are the frame's stack pointer and its saved
 * registers, in the order of cpu_saved_registers; each load adds one more. */
#pragma once

#include "os/cpu.h"

enum {
    RECIPE_STACK_POINTER,
    RECIPE_FIRST_SAVED,
    RECIPE_REGISTERS = RECIPE_FIRST_SAVED + CPU_SAVED_REGISTERS,
    RECIPE_FRAME_POINTER = RECIPE_FIRST_SAVED + CPU_FRAME_POINTER_INDEX,
    /* Each register, the return address, and a pointer or two on the way to them. */
    RECIPE_MAX_LOADS = RECIPE_REGISTERS + 3,
    RECIPE_VALUES = RECIPE_REGISTERS + RECIPE_MAX_LOADS,
};

struct os_term {
    int32_t value, constant;
};

/* Has no padding, so that two can be compared as bytes. */
struct os_recipe {
    uint16_t load_count;
    /* The loads that the return address and the stack and frame pointers need. They come first. */
    uint16_t main_load_count;
    uint16_t restored; /* a bit for each saved register that comes from a load; no other changes */
    uint8_t needs_saved;   /* those three depend on a saved register besides the frame pointer */
    uint8_t leaves_signal; /* so the caller may be on another stack */
    struct os_term loads[RECIPE_MAX_LOADS];
    struct os_term return_address, registers[RECIPE_REGISTERS]; /* the caller's */
};

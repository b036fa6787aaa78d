/* A malloc and free of the program's, which count their calls. The heap is the C library's, or with
 * WRAPPER the next definition's. WHOLE adds calloc and realloc. */
#include <dlfcn.h>
#include <stdlib.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void __libc_free(void *);

#ifdef WRAPPER
#define BELOW(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#else
#define BELOW(name) __libc_##name
#endif

size_t own_calls;

void *malloc(size_t size) { return own_calls++, BELOW(malloc)(size); }
void free(void *block) { own_calls++, BELOW(free)(block); }

#ifdef WHOLE
void *calloc(size_t count, size_t each) { return own_calls++, BELOW(calloc)(count, each); }
void *realloc(void *block, size_t size) { return own_calls++, BELOW(realloc)(block, size); }
#endif

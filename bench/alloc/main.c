/* bench-alloc NAME runs one allocator-bound workload. Without a name it lists them. */
#include "workloads.h"

/* The operation counts make each run take a few tenths of a second on jemalloc. */
static const struct workload workloads[] = {
    {"hot-set-small", replace_plain, {256, 8, 128, 30000000}},
    {"hot-set-large", replace_plain, {4096, 8, 1024, 18000000}},
    {"cold-set-small", replace_plain, {500000, 8, 512, 1000000}},
    {"cold-set-large", replace_plain, {1500000, 8, 256, 1000000}},
    {"trees-small", trees, {1000, 24, 64, 12000000}},
    {"trees-large", trees, {1000000, 24, 64, 6000000}},
    {"16-byte-trees-small", bare_trees, {2047, 16, 16, 12000000}},
    {"16-byte-trees-large", bare_trees, {1048575, 16, 16, 8000000}},
    {"filled-batches-small", filled_batches, {1600, 16, 32, 6000000}},
    {"filled-batches-large", filled_batches, {1600, 32, 128, 3000000}},
    {"bursts-in-order-small", bursts_in_order, {1000, 16, 512, 8000000}},
    {"bursts-in-order-large", bursts_in_order, {200000, 16, 512, 3000000}},
    {"bursts-in-reverse-small", bursts_in_reverse, {1000, 16, 512, 8000000}},
    {"bursts-in-reverse-large", bursts_in_reverse, {200000, 16, 512, 3000000}},
    {"strings-small", growing_strings, {64, 24, 512, 5000000}},
    {"strings-large", growing_strings, {256, 1024, 256 * KB, 1000000}},
    {"medium-blocks-small", replace_plain, {64, KB, 60 * KB, 2000000}},
    {"medium-blocks-large", replace_plain, {4096, KB, 60 * KB, 1000000}},
    {"large-blocks-small", replace_touched, {64, 85000, MB, 80000}},
    {"large-blocks-large", replace_touched, {16, 85000, 32 * MB, 80}},
    {"calloc-small", replace_zeroed, {1024, 8, 512, 8000000}},
    {"calloc-large", replace_zeroed, {256, KB, 256 * KB, 50000}},
    {"aligned-small", replace_aligned, {1024, 16, 512, 6000000}},
    {"aligned-large", replace_aligned, {4096, 512, 32 * KB, 1500000}},
    {"producer-consumer-small", producer_consumer, {1024, 16, 128, 12000000}},
    {"producer-consumer-large", producer_consumer, {65536, 16, 1024, 8000000}},
    {"inheriting-threads-small", inheriting_threads, {1000, 16, 256, 40000}},
    {"inheriting-threads-large", inheriting_threads, {50000, 16, 1024, 4000}},
    {"swapping-pairs-small", swapping_pairs, {500, 16, 128, 5000}},
    {"swapping-pairs-large", swapping_pairs, {10000, 16, 512, 5000}},
    {"64-threads-small", many_threads, {256, 8, 256, 700000}},
    {"64-threads-large", many_threads, {8192, 8, 1024, 100000}},
    {"false-sharing-small", false_sharing, {1, 8, 8, 5000000}},
    {"false-sharing-large", false_sharing, {256, 24, 24, 2500000}},
};

int main(int argc, char **argv) {
    const struct workload *workload = CHOOSE_WORKLOAD(argc, argv, workloads);
    checksum_print(workload->run(workload->shape));
    return EXIT_SUCCESS;
}

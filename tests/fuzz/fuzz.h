/* A fuzz target for each parser. A target aborts if the parser breaks its contract. */
#ifndef GP_TESTS_FUZZ_H
#define GP_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

typedef struct fuzz_target fuzz_target;

/* `bytes` are an allocation of exactly their size. */
typedef void fuzz_fn(const fuzz_target *target, const uint8_t *bytes, size_t size);

struct fuzz_target {
    const char *name;
    fuzz_fn *run;
    const char *extension; /* of the name that the file is given */
};

fuzz_fn fuzz_decoded, fuzz_plain, fuzz_vectors, fuzz_scan, fuzz_signatures, fuzz_carry;
fuzz_fn fuzz_table, fuzz_transform, fuzz_names, fuzz_arguments, fuzz_cgroup, fuzz_inflate;
fuzz_fn fuzz_scanlines, fuzz_script, fuzz_template, fuzz_tar, fuzz_boxes, fuzz_redact;

/* The target whose name the text starts with, up to a dash; or NULL. It also sets limits that keep
 * each run short. */
const fuzz_target *fuzz_choose(const char *text);

#endif

/* libFuzzer's way in. GPUPROC_FUZZ names the target. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *name = getenv("GPUPROC_FUZZ");
    const fuzz_target *target = name ? fuzz_choose(name) : NULL;
    REQUIRE(target);
    target->run(target, bytes, size);
    return 0;
}

/* libhdf5 does not free all that it took when it gives up on a damaged file. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libhdf5";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

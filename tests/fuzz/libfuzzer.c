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

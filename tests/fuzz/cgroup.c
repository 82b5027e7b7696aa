/* The target for the kernel's lists of control groups and mounts. */
#include "tests/fuzz/fuzz.h"

#include "kernels/base/cgroup.h"

/* The bytes serve as both lists. Nothing lies below /dev/null, so no real file is read. */
void fuzz_cgroup(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    for (int i = 0; size && i < 2; i++) {
        FILE *groups = fmemopen((void *)bytes, size, "r");
        FILE *mounts = fmemopen((void *)bytes, size, "r");
        REQUIRE(groups && mounts);
        REQUIRE(gp_cgroup_limit("/dev/null/", i ? "cpu" : "memory", groups, mounts) == INT64_MAX);
        fclose(groups);
        fclose(mounts);
    }
}

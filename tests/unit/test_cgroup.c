/* Control groups, on mock trees of /proc and /sys. */
#include "kernels/base/cgroup.h"
#include "tests/unit/test.h"

#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define V1_UNLIMITED "9223372036854771712\n"
#define OTHER_MOUNT "20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"

static char root[64];

static int make_root(void **state) {
    snprintf(root, sizeof root, "/tmp/gpuproc-cgroup-XXXXXX");
    return mkdtemp(root) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    return remove(path);
}

static int remove_root(void **state) {
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static void expect(int64_t cores, int64_t memory) {
    assert_int_equal(gp_cgroup_own_limit(root, "cpu"), cores);
    assert_int_equal(gp_cgroup_own_limit(root, "memory"), memory);
}

static void version_1_as_slurm_nests_it(void **state) {
    put("proc/self/cgroup", "5:cpuset:/other\n4:memory:/slurm/job_7/step_0\n"
                            "3:cpu,cpuacct:/slurm/job_7\n1:name=systemd:/user\n0::/user\n");
    put("proc/self/mountinfo", OTHER_MOUNT
        "30 20 0:1 / /cg/unified rw - cgroup2 cgroup2 rw\n"
        "31 20 0:2 / /cg/cpuset rw shared:2 - cgroup cgroup rw,cpuset\n"
        "32 20 0:3 / /cg/cpu,cpuacct rw shared:3 master:1 - cgroup cgroup rw,cpu,cpuacct\n"
        "33 20 0:4 / /cg/memory rw - cgroup cgroup rw,memory\n");
    put("cg/cpuset/slurm/job_7/cpu.cfs_quota_us", "1\n");
    put("cg/memory/memory.limit_in_bytes", V1_UNLIMITED);
    put("cg/memory/slurm/job_7/memory.limit_in_bytes", "5000\n");
    put("cg/memory/slurm/job_7/step_0/memory.limit_in_bytes", "8000\n");
    put("cg/memory/slurm/job_8/memory.limit_in_bytes", "10\n");
    put("cg/cpu,cpuacct/slurm/cpu.cfs_quota_us", "125000\n");
    put("cg/cpu,cpuacct/slurm/cpu.cfs_period_us", "50000\n");
    put("cg/cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us", "-1\n");
    put("cg/cpu,cpuacct/slurm/job_7/cpu.cfs_period_us", "100000\n");
    expect(3, 5000);
    put("cg/memory/slurm/job_7/step_0/memory.limit_in_bytes", "4000\n");
    put("cg/cpu,cpuacct/slurm/job_7/cpu.cfs_quota_us", "200000\n");
    expect(2, 4000);
}

static void version_2_under_any_name(void **state) {
    put("proc/self/cgroup", "0::/a:b/c\n");
    put("proc/self/mountinfo", OTHER_MOUNT "30 20 0:1 / /my\\040groups rw - cgroup2 none rw\n");
    put("my groups/a:b/c/memory.max", "max\n");
    put("my groups/a:b/c/cpu.max", "max 100000\n");
    expect(INT64_MAX, INT64_MAX);
    put("my groups/a:b/memory.max", "7000\n");
    put("my groups/cpu.max", "50000 100000\n");
    expect(1, 7000);
    put("my groups/a:b/c/memory.high", "6000\n");
    expect(1, 6000);
}

static void a_container_sees_only_its_own_part(void **state) {
    put("proc/self/cgroup", "4:memory:/docker/abc/job\n0::/docker/abc\n");
    put("proc/self/mountinfo", "30 20 0:4 /docker/ab /other rw - cgroup cgroup rw,memory\n"
                               "31 20 0:4 /docker/abc /cg/memory rw - cgroup cgroup rw,memory\n"
                               "32 20 0:1 /docker/abc /cg/unified rw - cgroup2 cgroup2 rw\n");
    put("otherc/job/memory.limit_in_bytes", "10\n");
    put("cg/memory.limit_in_bytes", "10\n");
    put("cg/memory/memory.limit_in_bytes", "9000\n");
    put("cg/memory/job/memory.limit_in_bytes", "8000\n");
    put("cg/unified/cpu.max", "400000 100000\n");
    expect(4, 8000);
    put("cg/memory/job/memory.stat", "cache 5\nhierarchical_memory_limit 3000\nrss 7\n");
    expect(4, 3000);
}

static void other_groups_set_no_limit(void **state) {
    expect(INT64_MAX, INT64_MAX);
    put("proc/self/cgroup", "0::/../outside\n");
    put("proc/self/mountinfo", "30 20 0:1 / /cg rw - cgroup2 cgroup2 rw\n");
    put("cg/memory.max", "10\n");
    put("outside/memory.max", "10\n");
    expect(INT64_MAX, INT64_MAX);
}

#define IN_A_TREE(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_A_TREE(version_1_as_slurm_nests_it),
        IN_A_TREE(version_2_under_any_name),
        IN_A_TREE(a_container_sees_only_its_own_part),
        IN_A_TREE(other_groups_set_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Chooses the instruction set at run time. */
#include "kernels/cpu/dsp.h"

#include "kernels/cpu/cpu.h"

#include <stddef.h>

static const struct {
    const char *name;
    void (*init)(gp_dsp *dsp);
} levels[] = {
    {"c", gp_dsp_init_c},
#if defined(__x86_64__)
    {"avx2", gp_dsp_init_avx2},
    {"avx512", gp_dsp_init_avx512},
#elif defined(__aarch64__)
    {"neon", gp_dsp_init_neon},
#endif
};

int gp_cpu_best_level(void) {
#ifdef __x86_64__
    /* Every processor with these two also has F16C. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return 0;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512vl"))
        return 1;
#endif
    return GP_COUNT(levels) - 1;
}

const char *gp_cpu_level_name(int level) {
    return level <= gp_cpu_best_level() ? levels[level].name : NULL;
}

void gp_dsp_init(gp_dsp *dsp, int level) {
    levels[level].init(dsp);
}

/* Asks the processor for its name and its instruction sets, and chooses the inner loops by them. */
#include "kernels/cpu/simd/dsp.h"

#include "kernels/cpu/cpu.h"

#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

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
    /* Every processor with these three also has F16C and BMI1. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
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

void gp_cpu_name(char *name, int size) {
    snprintf(name, (size_t)size, "CPU");
#ifdef __x86_64__
    unsigned words[13] = {0};
    for (size_t part = 0; part < 3; part++) {
        unsigned *out = &words[part * 4];
        if (!__get_cpuid(0x80000002U + (unsigned)part, &out[0], &out[1], &out[2], &out[3]))
            return;
    }
    const char *brand = (const char *)words;
    brand += strspn(brand, " ");
    int length = (int)strlen(brand);
    while (length > 0 && brand[length - 1] == ' ')
        length--;
    snprintf(name, (size_t)size, "%.*s", length, brand);
#endif
}

void gp_dsp_init(gp_dsp *dsp, int level) {
    levels[level].init(dsp);
}

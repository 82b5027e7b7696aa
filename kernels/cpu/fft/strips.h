/* Direct sums are formed for a strip of outputs at a time, and skip the taps that cannot matter. */
#ifndef GP_KERNELS_CPU_FFT_STRIPS_H
#define GP_KERNELS_CPU_FFT_STRIPS_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/math/fft_check.h"

/* `contents` has an entry for each strip of samples, and `first` is at the start of one. */
static inline int gp_contents_under(const uint8_t *contents, int64_t first, int64_t taps) {
    contents += first / GP_FFT_STRIP;
    int most = GP_ZEROS;
    for (int64_t s = 0; (s - 1) * GP_FFT_STRIP < taps - 1; s++)
        most = contents[s] > most ? contents[s] : most;
    return most;
}

static inline bool gp_strip_is_nan(const double *sums) {
    for (int i = 0; i < GP_FFT_STRIP; i++) {
        if (!isnan(sums[i]))
            return false;
    }
    return true;
}

#endif

#include "kernels/base/dtype.h"

#include <stddef.h>
#include <stdint.h>

const char *const gp_dtype_names[] = {"u8",  "i8",  "u16", "i16", "u32", "i32",
                                      "i64", "f16", "f32", "f64", NULL};

static const double whites[GP_DTYPE_COUNT] = {
    UINT8_MAX, INT8_MAX, UINT16_MAX, INT16_MAX, UINT32_MAX, INT32_MAX, (double)INT64_MAX, 1, 1, 1};

char gp_dtype_kind(gp_dtype dtype) {
    return gp_dtype_names[dtype][0];
}

double gp_dtype_white(gp_dtype dtype) {
    return whites[dtype];
}

bool gp_dtype_is_wide(gp_dtype dtype) {
    return gp_dtype_size(dtype) >= 4 && dtype != GP_F32;
}

bool gp_dtype_find(char kind, int size, gp_dtype *dtype) {
    for (gp_dtype candidate = GP_U8; candidate < GP_DTYPE_COUNT; candidate++) {
        if (gp_dtype_kind(candidate) == kind && gp_dtype_size(candidate) == size) {
            *dtype = candidate;
            return true;
        }
    }
    return false;
}

bool gp_dtype_holds(gp_dtype dtype, gp_dtype other) {
    const char kind = gp_dtype_kind(dtype);
    const char other_kind = gp_dtype_kind(other);
    return dtype == other || (gp_dtype_size(dtype) > gp_dtype_size(other) &&
                              (kind == 'f' || kind == other_kind || other_kind == 'u'));
}

#include "src/core/dtype.h"

#include <stddef.h>
#include <stdint.h>

const char *const gp_dtype_names[] = {"u8",  "i8",  "u16", "i16", "u32", "i32",
                                      "i64", "f16", "f32", "f64", NULL};

static const struct {
    int size;
    double white;
} traits[GP_DTYPE_COUNT] = {
    {1, UINT8_MAX}, {1, INT8_MAX},          {2, UINT16_MAX}, {2, INT16_MAX}, {4, UINT32_MAX},
    {4, INT32_MAX}, {8, (double)INT64_MAX}, {2, 1},          {4, 1},         {8, 1},
};

int gp_dtype_size(gp_dtype dtype) {
    return traits[dtype].size;
}

char gp_dtype_kind(gp_dtype dtype) {
    return gp_dtype_names[dtype][0];
}

double gp_dtype_white(gp_dtype dtype) {
    return traits[dtype].white;
}

bool gp_dtype_is_wide(gp_dtype dtype) {
    return traits[dtype].size >= 4 && dtype != GP_F32;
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

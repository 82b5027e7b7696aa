/* Sample types. */
#ifndef GP_KERNELS_BASE_DTYPE_H
#define GP_KERNELS_BASE_DTYPE_H

#include <stdbool.h>

typedef enum gp_dtype {
    GP_U8,
    GP_I8,
    GP_U16,
    GP_I16,
    GP_U32,
    GP_I32,
    GP_I64,
    GP_F16,
    GP_F32,
    GP_F64,
    GP_DTYPE_COUNT
} gp_dtype;

/* In the order of the enum, ending with NULL. */
extern const char *const gp_dtype_names[];

static inline int gp_dtype_size(gp_dtype dtype) {
    static const int sizes[] = {1, 1, 2, 2, 4, 4, 8, 2, 4, 8};
    return sizes[dtype];
}

/* NumPy's letter: 'u', 'i' or 'f'. */
char gp_dtype_kind(gp_dtype dtype);

/* The value of white and of opaque: an integer type's largest value, or 1. */
double gp_dtype_white(gp_dtype dtype);

/* Whether the type has values that float32 cannot hold. */
bool gp_dtype_is_wide(gp_dtype dtype);

/* The float type in which samples of this type are computed. */
static inline gp_dtype gp_dtype_arithmetic(gp_dtype dtype) {
    return gp_dtype_is_wide(dtype) ? GP_F64 : GP_F32;
}

/* Whether every value of `other` is one of this type's. */
bool gp_dtype_holds(gp_dtype dtype, gp_dtype other);

/* False if there is no such type. */
bool gp_dtype_find(char kind, int size, gp_dtype *dtype);

#endif

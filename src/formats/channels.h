/* Levels of 8 or 16 bits, and inks, as readers meet them. */
#ifndef GP_FORMATS_CHANNELS_H
#define GP_FORMATS_CHANNELS_H

#include "src/core/tensor.h"

/* Cyan, magenta, yellow and black, of u8 or u16, and then any other samples. */
typedef struct gp_inks {
    gp_dtype dtype;
    int samples;
    bool alpha;    /* the fifth is, and is kept */
    bool inverted; /* 0 is full ink, as Adobe's programs write JPEG */
} gp_inks;

/* Without colour management. */
void gp_inks_to_rgb(const gp_inks *inks, void *out, const void *in, int64_t pixels);

/* Pixels whose first samples are colours that hold their alpha already. */
typedef struct gp_premultiplied {
    gp_dtype dtype;
    int samples, colours, alpha_at;
} gp_premultiplied;

/* Makes the alpha straight. A colour that has no alpha stays as it is. */
void gp_divide_by_alpha(gp_premultiplied kind, void *samples, int64_t pixels);

/* A sample of u8 or u16. */
static inline uint32_t gp_level_load(gp_dtype dtype, const void *samples, int64_t i) {
    return dtype == GP_U8 ? ((const uint8_t *)samples)[i] : ((const uint16_t *)samples)[i];
}

/* From a scale that ends at `most` to one that ends at `white`. */
static inline uint32_t gp_level_stretch(uint32_t level, uint32_t most, uint32_t white) {
    return level < most ? (level * white + most / 2) / most : white;
}

static inline void gp_level_store(gp_dtype dtype, void *samples, int64_t i, uint32_t level) {
    if (dtype == GP_U8)
        ((uint8_t *)samples)[i] = (uint8_t)level;
    else
        ((uint16_t *)samples)[i] = (uint16_t)level;
}

#endif

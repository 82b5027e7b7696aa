/* What RFC 1950 and RFC 1951 fix, for packing and for inflating. */
#ifndef GP_KERNELS_MATH_DEFLATE_FORMAT_H
#define GP_KERNELS_MATH_DEFLATE_FORMAT_H

#include "kernels/math/bits.h"

#include <stdbool.h>

enum {
    GP_DEFLATE_WINDOW = 1 << 15, /* the farthest that a match reaches back */
    GP_LONGEST_MATCH = 258,
    GP_END_OF_BLOCK = 256,
    GP_LITLEN_SYMBOLS = 288, /* literals, the end of a block, and lengths */
    GP_PRECODE_SYMBOLS = 19, /* in which a header gives the other codes' lengths */
    GP_MOST_STORED = 65535,
    GP_ADLER_MODULUS = 65521,
};

typedef enum gp_block_type { GP_BLOCK_STORED, GP_BLOCK_FIXED, GP_BLOCK_DYNAMIC } gp_block_type;

/* The symbols of distances follow the others. */
GP_MATH int gp_fixed_length(int symbol) {
    return symbol < 144 ? 8 : symbol < 256 ? 9 : symbol < 280 ? 7 : symbol < 288 ? 8 : 5;
}

/* The precode's symbol whose length a header gives in this place. */
GP_MATH int gp_precode_order(int place) {
    return place < 3 ? 16 + place : place == 3 ? 0 : place % 2 ? 9 - place / 2 : 6 + place / 2;
}

/* The room that our packer needs for so many bytes. */
GP_MATH int64_t gp_deflate_bound(int64_t size) {
    return size + size / 1024 + 64;
}

/* The sums of Adler-32, in a form to which bytes can be added in any order. A stream of up to 2^30
 * bytes must be shared among 256 or more of them. */
typedef struct gp_adler_sums {
    uint64_t plain, weighted;
} gp_adler_sums;

/* `to_end` counts this byte and all that follow it. */
GP_MATH void gp_adler_add(gp_adler_sums *sums, uint32_t byte, int to_end) {
    sums->plain += byte;
    sums->weighted += (uint64_t)byte * (uint32_t)to_end;
}

GP_MATH uint32_t gp_adler_checksum(gp_adler_sums sums, int size) {
    return (uint32_t)((sums.weighted + (uint32_t)size) % GP_ADLER_MODULUS << 16 |
                      (sums.plain + 1) % GP_ADLER_MODULUS);
}

#endif

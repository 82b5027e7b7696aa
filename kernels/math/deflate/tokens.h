/* The packer parses a band into tokens. A match is several tokens that are coded by the same table
 * as a literal, so that counting and coding them needs no branch. */
#ifndef GP_KERNELS_MATH_DEFLATE_TOKENS_H
#define GP_KERNELS_MATH_DEFLATE_TOKENS_H

#include "kernels/math/deflate/block.h"

/* Literals come first. A distance's extra bits are two plain tokens of up to GP_PLAIN_BITS bits,
 * each with a leading 1 that tells how many. */
enum {
    GP_LENGTH_TOKENS = 256,
    GP_PLAIN_TOKENS = 512,
    GP_DISTANCE_TOKENS = 768,
    GP_TOKEN_KINDS = GP_DISTANCE_TOKENS + GP_DISTANCE_SYMBOLS,
    GP_PLAIN_BITS = 7,
    GP_EMPTY_TOKEN = GP_PLAIN_TOKENS + 1,
    GP_NO_SYMBOL = GP_BLOCK_SYMBOLS, /* of a plain token */

    GP_MATCH_TOKENS = 4,
    GP_BLOCK_TOKENS = 24576, /* A block ends with the segment that brings it to so many. */
};

/* Writes GP_MATCH_TOKENS. */
GP_MATH void gp_put_match(uint16_t *tokens, gp_match match) {
    const gp_deflate_symbol distance = gp_distance_symbol(match.distance);
    const int low = distance.extra.count < GP_PLAIN_BITS ? distance.extra.count : GP_PLAIN_BITS;
    const uint32_t marked = distance.extra.value | 1U << distance.extra.count;
    tokens[0] = (uint16_t)(GP_LENGTH_TOKENS + match.length - 3);
    tokens[1] = (uint16_t)(GP_DISTANCE_TOKENS + distance.symbol - GP_LITLEN_SYMBOLS);
    tokens[2] = (uint16_t)(GP_PLAIN_TOKENS + ((marked & ((1U << low) - 1)) | 1U << low));
    tokens[3] = (uint16_t)(GP_PLAIN_TOKENS + (marked >> low));
}

GP_MATH gp_deflate_symbol gp_token_symbol(int token) {
    gp_deflate_symbol meant = {token, {0, 0}};
    if (token >= GP_DISTANCE_TOKENS) {
        meant.symbol = GP_LITLEN_SYMBOLS + token - GP_DISTANCE_TOKENS;
    } else if (token >= GP_PLAIN_TOKENS) {
        const uint32_t marked = (uint32_t)(token - GP_PLAIN_TOKENS);
        meant.symbol = GP_NO_SYMBOL;
        meant.extra.count = gp_highest_bit(marked | 1);
        meant.extra.value = gp_low_bits(marked, (uint32_t)meant.extra.count);
    } else if (token >= GP_LENGTH_TOKENS) {
        meant = gp_length_symbol(token - GP_LENGTH_TOKENS + 3);
    }
    return meant;
}

/* `codes` has each symbol's, and no bits for GP_NO_SYMBOL. */
GP_MATH gp_bits gp_token_code(const gp_bits *codes, int token) {
    const gp_deflate_symbol meant = gp_token_symbol(token);
    const gp_bits code = codes[meant.symbol];
    const gp_bits whole = {code.value | meant.extra.value << code.count,
                           code.count + meant.extra.count};
    return whole;
}

#endif

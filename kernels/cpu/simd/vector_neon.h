/* See vector.h, and vector_avx2.h for what each operation does. */
#ifndef GP_KERNELS_CPU_SIMD_VECTOR_NEON_H
#define GP_KERNELS_CPU_SIMD_VECTOR_NEON_H

#include "kernels/math/sample.h"

#include <arm_neon.h>

#define GP_DSP_INIT gp_dsp_init_neon
#define LANES ((int64_t)4)
typedef float32x4_t vec;
typedef int32x4_t vec_int;
typedef int16x8_t vec_shorts;

GP_MATH vec vec_splat(float value) {
    return vdupq_n_f32(value);
}

GP_MATH vec vec_fma(vec a, vec b, vec c) {
    return vfmaq_f32(c, a, b);
}

GP_MATH uint64_t vec_not_above(vec value, vec limit) {
    return vaddvq_u32(vbicq_u32((uint32x4_t){1, 2, 4, 8}, vcgtq_f32(value, limit)));
}

GP_MATH vec vec_from_u8(const void *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vcvtq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes)))));
}

GP_MATH vec vec_from_u16(const void *from) {
    return vcvtq_f32_u32(vmovl_u16(vld1_u16(from)));
}

GP_MATH vec vec_from_i16(const void *from) {
    return vcvtq_f32_s32(vmovl_s16(vld1_s16(from)));
}

GP_MATH vec vec_from_f16(const void *from) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(from)));
}

GP_MATH vec_int vec_round_within(vec value, float limit) {
    return vcvtnq_s32_f32(vminq_f32(vmaxnmq_f32(value, vec_splat(-limit)), vec_splat(limit)));
}

/* Arm's conversions saturate and turn NaN into 0 by themselves. */
GP_MATH uint16x4_t round_u16(vec value) {
    return vqmovn_u32(vcvtnq_u32_f32(value));
}

GP_MATH void vec4_to_u8(void *to, const vec v[4]) {
    vst1q_u8(to, vcombine_u8(vqmovn_u16(vcombine_u16(round_u16(v[0]), round_u16(v[1]))),
                             vqmovn_u16(vcombine_u16(round_u16(v[2]), round_u16(v[3])))));
}

GP_MATH void vec_to_u16(void *to, vec value) {
    vst1_u16(to, round_u16(value));
}

GP_MATH void vec_to_i16(void *to, vec value) {
    vst1_s16(to, vqmovn_s32(vcvtnq_s32_f32(value)));
}

GP_MATH void vec_to_f16(void *to, vec value) {
    vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(value)));
}

GP_MATH void vec4_add_bytes(vec_int sums[4], const void *a, const void *b, const int16_t *weights) {
    for (int row = 0; row < 2; row++) {
        const uint8x16_t bytes = vld1q_u8(row ? b : a);
        const int16x8_t low = vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(bytes)));
        const int16x8_t high = vreinterpretq_s16_u16(vmovl_high_u8(bytes));
        sums[0] = vmlal_n_s16(sums[0], vget_low_s16(low), weights[row]);
        sums[1] = vmlal_high_n_s16(sums[1], low, weights[row]);
        sums[2] = vmlal_n_s16(sums[2], vget_low_s16(high), weights[row]);
        sums[3] = vmlal_high_n_s16(sums[3], high, weights[row]);
    }
}

GP_MATH void vec4_from_sums(vec out[4], const vec_int sums[4]) {
    for (int k = 0; k < 4; k++)
        out[k] = vcvtq_f32_s32(sums[k]);
}

GP_MATH vec vec_load_quads(const char *const *quads, int64_t step, int64_t at) {
    return vreinterpretq_f32_u8(vld1q_u8((const uint8_t *)quads[0] + at));
}

GP_MATH void vec_store_quad(float *to, vec value, int quad) {
    vst1q_f32(to, value);
}

GP_MATH vec vec_alphas(vec pixels, int channels) {
    return channels == 2 ? vtrn2q_f32(pixels, pixels) : vdupq_laneq_f32(pixels, 3);
}

GP_MATH uint8x16_t byte_places(vec_int places) {
    return vreinterpretq_u8_s32(places * 0x04040404 + 0x03020100);
}

GP_MATH vec vec_shuffle(vec from, vec_int places) {
    return vreinterpretq_f32_u8(vqtbl1q_u8(vreinterpretq_u8_f32(from), byte_places(places & 3)));
}

GP_MATH vec vec_shuffle_of_two(vec low, vec high, vec_int places) {
    const uint8x16x2_t both = {{vreinterpretq_u8_f32(low), vreinterpretq_u8_f32(high)}};
    return vreinterpretq_f32_u8(vqtbl2q_u8(both, byte_places(places & 7)));
}

GP_MATH vec vec_spread(const float *from) {
    return vld1q_dup_f32(from);
}

GP_MATH void vec_transpose_quads(vec out[4], const vec in[4]) {
    const float32x4x2_t even = vzipq_f32(in[0], in[2]);
    const float32x4x2_t odd = vzipq_f32(in[1], in[3]);
    for (int half = 0; half < 2; half++) {
        out[2 * half] = vzip1q_f32(even.val[half], odd.val[half]);
        out[2 * half + 1] = vzip2q_f32(even.val[half], odd.val[half]);
    }
}

GP_MATH vec_shorts vec_shorts_from_u8(const void *from) {
    return vreinterpretq_s16_u16(vmovl_u8(vld1_u8(from)));
}

GP_MATH void vec_store_rgb(uint8_t *to, vec_shorts red, vec_shorts green, vec_shorts blue) {
    const uint8x8x3_t channels = {{vqmovun_s16(red), vqmovun_s16(green), vqmovun_s16(blue)}};
    vst3_u8(to, channels);
}

GP_MATH void vec_load_rgb(vec_shorts out[3], const uint8_t *from) {
    const uint8x8x3_t channels = vld3_u8(from);
    for (int c = 0; c < 3; c++)
        out[c] = vreinterpretq_s16_u16(vmovl_u8(channels.val[c]));
}

GP_MATH vec_shorts vec_shorts_scale(vec_shorts value, int16_t factor) {
    return vqrdmulhq_n_s16(value, factor);
}

/* See blocks_x86.h. */
#define BLOCK_LANES 8
typedef int16x8_t block_shorts;
typedef int32x4_t block_ints;

GP_MATH block_ints blocks_dot(int half, block_shorts a, block_shorts b, int16_t first,
                              int16_t second) {
    return half ? vmlal_high_n_s16(vmull_high_n_s16(a, first), b, second)
                : vmlal_n_s16(vmull_n_s16(vget_low_s16(a), first), vget_low_s16(b), second);
}

GP_MATH block_shorts blocks_narrow(block_ints low, block_ints high) {
    return vqmovn_high_s32(vqmovn_s32(low), high);
}

GP_MATH bool blocks_any(block_shorts value) {
    return vmaxvq_u16(vreinterpretq_u16_s16(value)) != 0;
}

GP_MATH void blocks_store_row(uint8_t *to, const block_shorts row[8]) {
    uint16x8x4_t pairs;
    for (int i = 0; i < 4; i++, row += 2) {
        const int8x8x2_t both = vzip_s8(vqmovn_s16(row[0]), vqmovn_s16(row[1]));
        pairs.val[i] = vreinterpretq_u16_s8(vcombine_s8(both.val[0], both.val[1])) ^ 0x8080;
    }
    vst4q_u16((uint16_t *)to, pairs);
}

#endif

/* The vote among the labels under an output (see gp_vote). Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_WIDE_VOTE_H
#define GP_KERNELS_MATH_WIDE_VOTE_H

#include "kernels/math/wide/place.h"

/* Weights that differ by no more are equal, so that rounding breaks no tie. They sum to 1. */
#define GP_VOTE_TIE 0x1p-36

/* An output's taps along one axis. */
typedef struct gp_taps {
    int64_t first, count, length; /* The last is the input's. */
    const double *weights;        /* NULL for one tap of weight 1 */
} gp_taps;

GP_MATH double gp_taps_weight(const gp_taps *taps, int64_t t) {
    return taps->weights ? taps->weights[t] : 1;
}

/* All that one output of a vote depends on. */
typedef struct gp_ballot {
    gp_taps taps[GP_MAX_SPATIAL];
    gp_border border;
    int64_t image, inner, channel;
    uint64_t fill; /* a sample's bytes */
} gp_ballot;

/* A sample of any type, held as the bytes that start a uint64_t. */
GP_MATH uint64_t gp_raw_load(gp_dtype dtype, const void *samples, int64_t i) {
    return dtype <= GP_I8                       ? ((const uint8_t *)samples)[i]
           : dtype <= GP_I16 || dtype == GP_F16 ? ((const uint16_t *)samples)[i]
           : dtype == GP_I64 || dtype == GP_F64 ? ((const uint64_t *)samples)[i]
                                                : ((const uint32_t *)samples)[i];
}

GP_MATH void gp_raw_store(gp_dtype dtype, void *samples, int64_t i, uint64_t raw) {
    if (dtype <= GP_I8)
        ((uint8_t *)samples)[i] = (uint8_t)raw;
    else if (dtype <= GP_I16 || dtype == GP_F16)
        ((uint16_t *)samples)[i] = (uint16_t)raw;
    else if (dtype == GP_I64 || dtype == GP_F64)
        ((uint64_t *)samples)[i] = raw;
    else
        ((uint32_t *)samples)[i] = (uint32_t)raw;
}

typedef struct gp_label {
    uint64_t raw;
    int64_t rank; /* in the order of the values */
    bool abstains;
} gp_label;

GP_MATH gp_label gp_label_of(const gp_vote *vote, gp_dtype dtype, uint64_t raw) {
    gp_label label = {raw, (int64_t)raw, false};
    double value;
    if (dtype < GP_F16) {
        const uint64_t sign = dtype == GP_I8    ? 0x80U
                              : dtype == GP_I16 ? 0x8000U
                              : dtype == GP_I32 ? 0x80000000U
                                                : 0;
        label.rank = (int64_t)((raw ^ sign) - sign);
        value = (double)label.rank;
    } else {
        memcpy(&value, &raw, sizeof value);
        if (dtype != GP_F64)
            value = dtype == GP_F16 ? gp_from_f16((uint16_t)raw) : gp_bits_float((uint32_t)raw);
        const double magnitude = fabs(value);
        memcpy(&label.rank, &magnitude, sizeof magnitude);
        label.rank = value < 0 ? -label.rank : label.rank;
    }
    label.abstains = isnan(value) || value == vote->missing;
    return label;
}

/* The index of tap `t` along one axis, or -1 for the fill. */
GP_MATH int64_t gp_ballot_index(const gp_ballot *ballot, int axis, int64_t t) {
    const gp_taps *taps = &ballot->taps[axis];
    return gp_border_find(ballot->border, taps->first + t, taps->length).index;
}

GP_MATH gp_label gp_ballot_label(const gp_vote *vote, const gp_samples *in, const gp_ballot *ballot,
                                 int64_t x, int64_t y, int64_t z) {
    const gp_taps *taps = ballot->taps;
    const int64_t row = (ballot->image * taps[GP_Z].length + z) * taps[GP_Y].length + y;
    const int64_t index = (row * taps[GP_X].length + x) * ballot->inner + ballot->channel;
    const gp_dtype dtype = in->load.dtype;
    return gp_label_of(vote, dtype,
                       (x | y | z) < 0 ? ballot->fill
                                       : gp_raw_load(dtype, in->data, index - in->first));
}

/* The index under the heaviest tap, the last of equals. */
GP_MATH int64_t gp_ballot_nearest(const gp_ballot *ballot, int axis) {
    const gp_taps *taps = &ballot->taps[axis];
    int64_t best = 0;
    for (int64_t t = 1; t < taps->count; t++)
        best = gp_taps_weight(taps, t) >= gp_taps_weight(taps, best) ? t : best;
    return gp_ballot_index(ballot, axis, best);
}

/* What one walk over the taps finds about a label. */
typedef struct gp_tally {
    double weight;
    gp_label lowest, next; /* of all, and of those above it; `next` abstains if there is none */
} gp_tally;

GP_MATH void gp_tally_add(gp_tally *tally, gp_label counted, gp_label label, double weight) {
    if (weight == 0 || label.abstains)
        return;
    if (label.rank == counted.rank)
        tally->weight += weight;
    else if (label.rank < tally->lowest.rank)
        tally->lowest = label;
    else if (label.rank > counted.rank && (tally->next.abstains || label.rank < tally->next.rank))
        tally->next = label;
}

GP_MATH gp_tally gp_count_votes(const gp_vote *vote, const gp_samples *in, const gp_ballot *ballot,
                                gp_label counted) {
    const gp_taps *taps = ballot->taps;
    gp_tally tally = {0, counted, {0, 0, true}};
    for (int64_t k = 0; k < taps[GP_Z].count; k++) {
        const int64_t z = gp_ballot_index(ballot, GP_Z, k);
        for (int64_t j = 0; j < taps[GP_Y].count; j++) {
            const int64_t y = gp_ballot_index(ballot, GP_Y, j);
            const double weight = gp_taps_weight(&taps[GP_Z], k) * gp_taps_weight(&taps[GP_Y], j);
            for (int64_t i = 0; i < taps[GP_X].count; i++) {
                const int64_t x = gp_ballot_index(ballot, GP_X, i);
                gp_tally_add(&tally, counted, gp_ballot_label(vote, in, ballot, x, y, z),
                             weight * gp_taps_weight(&taps[GP_X], i));
            }
        }
    }
    return tally;
}

/* The winner's bytes. The nearest label mostly has a majority. Otherwise the labels are counted
 * one by one from the lowest, which takes a walk for each and no memory. */
GP_MATH uint64_t gp_elect(const gp_vote *vote, const gp_samples *in, const gp_ballot *ballot) {
    gp_label label =
        gp_ballot_label(vote, in, ballot, gp_ballot_nearest(ballot, GP_X),
                        gp_ballot_nearest(ballot, GP_Y), gp_ballot_nearest(ballot, GP_Z));
    uint64_t winner = label.raw;
    double most = -1;
    for (bool nearest = true; !label.abstains; nearest = false) {
        const gp_tally tally = gp_count_votes(vote, in, ballot, label);
        if (tally.weight > 0.5 + GP_VOTE_TIE)
            return label.raw;
        if (!nearest && tally.weight > most + GP_VOTE_TIE) {
            winner = label.raw;
            most = tally.weight;
        }
        label = nearest ? tally.lowest : tally.next;
    }
    return winner;
}

#endif

/* SSIM, FLIP and the pixels that have no like. */
#ifndef GP_COMPARE_MEASURE_SCORES_H
#define GP_COMPARE_MEASURE_SCORES_H

#include "src/compare/measure/errors.h"

/* Adds the scores of two prepared frames to those of the result. */
int gp_scores_add(gp_frames *frames, const gp_frame_errors *errors, gp_compare_result *result,
                  gp_error *err);

/* The map of the first measure that was asked for, for pictures of the difference. */
typedef struct gp_score_map {
    gp_measure measure; /* GP_MEASURES if there is none */
    gp_buffer scores;   /* floats */
    gp_view view;       /* along the frames' own axes, with a stride of 0 for their channels */
} gp_score_map;

/* It reads two prepared frames once more. Free the scores even if this fails. */
int gp_score_map_make(gp_frames *frames, gp_score_map *map, gp_error *err);

static inline float gp_score_map_at(const gp_score_map *map, const int64_t *index, int rank) {
    int64_t place = 0;
    for (int axis = 0; axis < rank; axis++)
        place += index[axis] * map->view.stride[axis];
    return ((const float *)map->scores.data)[place];
}

/* The scores of a file against its copy, which has this many frames of one description. */
void gp_scores_of_copy(const gp_comparison *comparison, const gp_desc *desc, int64_t frames,
                       gp_compare_result *result);

#endif

/* Fields in pixels: maps of positions, optical flow, and the distortion of a lens. Each transform
 * takes an output's index to the input's. */
#ifndef GP_REGISTRATION_FLOW_H
#define GP_REGISTRATION_FLOW_H

#include "src/registration/field.h"

/* The file is a tensor, or Middlebury's .flo. It has `offsets` from each output's own index, or
 * else positions. The registration gets the field's grid as its resampling's. */
int gp_flow_load(gp_registration *registration, gp_grid_store **store, const char *path,
                 bool offsets, gp_operand_reader *reader, gp_error *err);

/* A camera as OpenCV describes it, in pixels. */
typedef struct gp_camera {
    double focal[2], centre[2];
    gp_lens lens;
} gp_camera;

int gp_lens_registration(gp_registration *registration, const gp_camera *camera, gp_error *err);

#endif

/* The transform files of ITK, ANTs and elastix. */
#ifndef GP_REGISTRATION_TRANSFORM_H
#define GP_REGISTRATION_TRANSFORM_H

#include "src/core/matrix.h"
#include "src/core/operand.h"

enum { GP_MAX_CHAIN = 64 }; /* files that lead one to another, or that one command gives */

typedef enum gp_warp_filter {
    GP_WARP_UNSET = -1,
    GP_WARP_NEAREST,
    GP_WARP_LINEAR,
    GP_WARP_CUBIC,
    GP_WARP_BSPLINE,
} gp_warp_filter;

/* Where outputs lie. */
typedef struct gp_grid {
    int axes; /* 0 if there is no such grid */
    int64_t size[GP_MAX_SPATIAL];
    gp_geometry geometry;
} gp_grid;

/* What an elastix file says of resampling, with elastix's defaults for the rest. */
typedef struct gp_resampling {
    bool given;
    gp_grid grid;
    bool ignores_directions;
    gp_warp_filter filter; /* unset if gpuproc lacks it; `unusable_filter` then says why */
    bool mirrors;          /* a linear filter does, at the edges */
    double fill;
    gp_dtype dtype;
    gp_dtype internal; /* what elastix converts its input to */
    char unusable_filter[96];
} gp_resampling;

/* From a point of the output to one of the input, in LPS millimetres. */
typedef struct gp_transform {
    int axes;
    gp_matrix matrix;
    gp_resampling resampling;
} gp_transform;

int gp_transform_load(gp_transform *transform, const char *path, gp_operand_reader *reader,
                      gp_error *err);

/* The right-handed rotation about an axis, by pi times `half_turns`. */
gp_matrix gp_rotation(int axis, double half_turns);

/* For the files of this module. */

enum { GP_MAX_PARAMETERS = 12 };

/* One transform as ITK stores it. Only the first numbers of a long list are kept. */
typedef struct gp_itk_entry {
    char name[64]; /* without the precision and dimensions */
    int axes;
    int count, fixed_count;
    double parameters[GP_MAX_PARAMETERS], fixed[GP_MAX_PARAMETERS];
} gp_itk_entry;

int gp_itk_matrix(const gp_itk_entry *entry, gp_matrix *matrix, gp_error *err);

/* The error for a kind of transform that gp_itk_matrix does not know. */
int gp_refuse_transform(const char *name, gp_error *err);

int gp_itk_parse_text(gp_transform *transform, char *text, gp_error *err);
bool gp_itk_is_mat(const char *bytes, size_t size);
int gp_itk_parse_mat(gp_transform *transform, const char *bytes, size_t size, gp_error *err);

/* A file being read, and those that led to it. */
typedef struct gp_transform_file {
    const char *path;
    gp_operand_reader *reader;
    const struct gp_transform_file *parent;
} gp_transform_file;

/* Passes on each key with its value, until that fails. A value has no quotes, and the members of an
 * array lie between blanks. Both strings are parts of `text`, which is overwritten. */
typedef int gp_toml_take(void *context, const char *key, const char *value, gp_error *err);
int gp_toml_parse(char *text, gp_toml_take *take, void *context, gp_error *err);

int gp_elastix_parse(gp_transform *transform, char *text, bool toml, const gp_transform_file *file,
                     gp_error *err);

/* Loads a file that another names. */
int gp_transform_follow(gp_transform *transform, const char *name, const gp_transform_file *from,
                        gp_error *err);

#endif

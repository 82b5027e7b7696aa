/* A small array of numbers that an option gives, inline or in a file. */
#ifndef GP_OPS_COMMON_ARRAY_H
#define GP_OPS_COMMON_ARRAY_H

#include "src/core/operand.h"

#define GP_MAX_ARRAY ((int64_t)1 << 28) /* values */

/* Values are within float32's range. Start from a zeroed struct, and free it even after a failure.
 */
typedef struct gp_array {
    int64_t size[GP_MAX_SPATIAL];   /* x, y, z; 1 for an axis that it lacks */
    double *values;                 /* [z][y][x] */
    double spacing[GP_MAX_SPATIAL]; /* that its file gave, or 0 */
} gp_array;

/* Zeroed. */
int gp_array_create(gp_array *array, const int64_t *size, gp_error *err);
int64_t gp_array_count(const gp_array *array);
void gp_array_free(gp_array *array);

/* Divides the values by their sum. Returns false, and changes nothing, if that is zero. */
bool gp_array_normalize(gp_array *array);

/* `argument` is rows between semicolons, as in "1,2;3,4", or names a text file, a tensor or a grey
 * image. A mistake in the rows is GP_EUSAGE, and in a file GP_EDATA. */
int gp_array_load(gp_array *array, const char *argument, gp_operand_reader *reader, gp_error *err);
bool gp_array_is_inline(const char *argument);

/* The two kinds of text. */
int gp_array_parse_inline(gp_array *array, const char *text, gp_error *err);
int gp_array_parse_file(gp_array *array, const char *bytes, size_t size, gp_error *err);

#endif

#include "src/compare/pair_run.h"

#include "kernels/base/host.h"
#include "src/compare/measure/metrics.h"
#include "src/compare/output/diff_image.h"

#include <stdlib.h>

static char *diff_path_for(const char *diff, const char *name, bool in_folder) {
    if (!in_folder)
        return strdup(diff);
    char *own = NULL;
    if (asprintf(&own, "%s%s", name, gp_format_by_name(name) == &gp_format_png ? "" : ".png") < 0)
        return NULL;
    char *path = gp_path_join(diff, own);
    free(own);
    return path;
}

/* Goes back to the frame that the result is about. A file that lacks it shows its last. */
static int draw_frame(gp_pair_buffers *buffers, const gp_comparison *c, const char *path,
                      gp_compare_result result, gp_error *err) {
    gp_side *sides = buffers->sides;
    const gp_desc *a = &sides[GP_A].input.tensor.desc;
    int rc = GP_OK;
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++)
        rc = gp_side_seek(&sides[i], gp_min(result.frame, result.frames[i] - 1), err);
    if (rc < 0 || (rc = gp_side_align(&sides[GP_B], a->layout, err)) < 0)
        return rc;
    result.measured &= sides[GP_A].frame == sides[GP_B].frame &&
                       gp_desc_same_shape(a, &sides[GP_B].input.tensor.desc);
    return gp_diff_image_write(path, c, sides, &buffers->chunks, &result, err);
}

static void draw(gp_pair_buffers *buffers, const gp_comparison *c, bool in_folder,
                 gp_compare_result *result) {
    gp_error *err = &result->diff_error;
    const gp_pair *pair = result->pair;
    char *path = diff_path_for(c->diff, pair->name, in_folder);
    int rc = path ? GP_OK : GP_FAIL_MEMORY(err);
    if (path && (gp_path_same(path, pair->paths[GP_A]) || gp_path_same(path, pair->paths[GP_B])))
        rc = GP_FAIL(err, GP_EUSAGE, "the picture would replace %s; give --diff another place",
                     path);
    if (rc == GP_OK && draw_frame(buffers, c, path, *result, err) == GP_OK)
        result->diff_path = path;
    else
        free(path);
}

/* Returns how many of the two were opened, or a failure. Of two copies, one header is enough. */
static int open_sides(gp_side *sides, const gp_pair *pair, gp_error *err) {
    int rc = GP_OK;
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++) {
        rc = pair->special[i] ? GP_FAIL(err, GP_EDATA, "not a regular file")
                              : gp_reader_peek(&sides[i].input, sides[i].path, sides[i].part, err);
        gp_side_error_context(&sides[i], rc, err);
    }
    if (rc == GP_OK && gp_sides_are_copies(sides) &&
        (rc = gp_side_decode(sides, GP_READ_HEADER, err)) == GP_OK) {
        if (gp_side_frames_by_header(sides))
            return gp_side_error_context(sides, gp_reader_verify(&sides->input, err), err) < 0
                       ? GP_EDATA
                       : 1;
        gp_side_rewind(sides);
    }
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++)
        rc = gp_side_decode(&sides[i], GP_READ_PICTURE, err);
    return rc < 0 ? rc : GP_SIDES;
}

static int compare_sides(gp_pair_buffers *buffers, const gp_comparison *c, bool copies,
                         gp_compare_result *result) {
    gp_side *sides = buffers->sides;
    const gp_side *reference = &sides[copies ? GP_A : GP_B];
    /* With members, the warning that only the first is used would be untrue. */
    for (const gp_side *side = sides; side <= reference; side++)
        result->warnings[side - sides] = side->input.members || side->input.tensor.timing.known
                                             ? NULL
                                             : side->input.tensor.warning;
    /* --layout may be meant for one side alone, as when a tensor is checked against an image. */
    if (gp_reader_check_layout(&reference->input, c->reading.layout, &(gp_error){0}) < 0 &&
        gp_reader_check_layout(&sides[GP_A].input, c->reading.layout, &result->summary) < 0) {
        result->usage_error = true;
        return gp_side_error_context(&sides[GP_A], GP_EUSAGE, &result->summary);
    }
    if (copies) {
        result->warnings[GP_B] = result->warnings[GP_A];
        gp_metrics_measure_copy(&sides[GP_A], result);
        return GP_OK;
    }
    const int rc = gp_metrics_measure(c, sides, &buffers->chunks, result);
    return rc < 0 || result->status != GP_PAIR_OK ? rc
                                                  : gp_sides_check_unread(sides, &result->summary);
}

static int open_and_compare(gp_pair_buffers *buffers, const gp_comparison *c,
                            const gp_decoded_picture *decoded, gp_compare_result *result) {
    gp_error *err = &result->summary;
    gp_side *sides = buffers->sides;
    const gp_pair *pair = result->pair;
    for (int i = 0; i < GP_SIDES; i++) {
        sides[i].comparison = c;
        sides[i].other = &sides[GP_SIDES - 1 - i];
        sides[i].path = pair->paths[i];
        sides[i].raw = pair->raw[i];
        sides[i].part = pair->parts[i];
        if (decoded)
            gp_side_adopt(&sides[i], &decoded[i]);
    }
    const int opened = decoded ? GP_SIDES : open_sides(sides, pair, err);
    int rc = opened < 0 ? opened : compare_sides(buffers, c, opened < GP_SIDES, result);
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++)
        rc = gp_side_error_context(&sides[i], gp_reader_check_unchanged(&sides[i].input, rc, err),
                                   err);
    return rc;
}

gp_compare_result gp_compare_pair(gp_pair_buffers *buffers, const gp_comparison *comparison,
                                  const gp_pair *pair, const gp_decoded_picture *decoded,
                                  bool diff_folder) {
    gp_compare_result result = {.pair = pair, .frame = -1, .gpu_decoded = decoded};
    const double start = gp_host_now_ms();
    if (pair->skip_reason) {
        result.status = GP_PAIR_SKIPPED;
        gp_error_set(&result.summary, "%s", pair->skip_reason);
    } else if (!pair->paths[GP_A] || !pair->paths[GP_B]) {
        result.status = GP_PAIR_DIFFERENT;
        gp_error_set(&result.summary, "%s: there is only %s",
                     pair->paths[GP_A] ? "extra" : "missing",
                     pair->paths[pair->paths[GP_A] ? GP_A : GP_B]);
    } else if (open_and_compare(buffers, comparison, decoded, &result) < 0) {
        result.status = GP_PAIR_FAILED;
        result.measured = false;
        result.frame = -1;
    } else if (result.status == GP_PAIR_DIFFERENT && comparison->diff) {
        draw(buffers, comparison, diff_folder, &result);
    }
    result.ms = gp_host_now_ms() - start;
    return result;
}

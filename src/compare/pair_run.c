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
static int show_frame(gp_frames *frames, gp_compare_result *result, gp_score_map *map,
                      gp_error *err) {
    gp_side *sides = frames->sides;
    int rc = GP_OK;
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++)
        rc = gp_side_seek(&sides[i], gp_min(result->frame, result->frames[i] - 1), err);
    if (rc < 0 || (rc = gp_frames_align(frames, err)) < 0)
        return rc;
    result->measured &=
        sides[GP_A].frame == sides[GP_B].frame &&
        gp_desc_same_shape(gp_frames_desc(frames, GP_A), gp_frames_desc(frames, GP_B));
    if (result->measured && (rc = gp_frames_prepare(frames, err)) == GP_OK)
        rc = gp_score_map_make(frames, map, err);
    return rc;
}

/* NULL if there is to be none, or after a failure. */
static char *name_diff(const gp_pair_setting *setting, gp_compare_result *result) {
    const gp_pair *pair = result->pair;
    const char *diff = setting->comparison->diff;
    char *path = diff ? diff_path_for(diff, pair->name, setting->diff_folder) : NULL;
    if (diff && !path)
        gp_error_set(&result->output_error, "out of memory");
    if (!path || !(gp_path_same(path, pair->paths[GP_A]) || gp_path_same(path, pair->paths[GP_B])))
        return path;
    if (result->status == GP_PAIR_DIFFERENT)
        gp_error_set(&result->output_error,
                     "the picture would replace %s; give --diff another place", path);
    free(path);
    return NULL;
}

static void show_difference(gp_frames *frames, const gp_pair_setting *setting,
                            gp_compare_result *result) {
    char *path = name_diff(setting, result);
    const bool previews = gp_html_wants_pictures(setting->page, result);
    gp_compare_result shown = *result;
    gp_score_map map = {.measure = GP_MEASURES};
    gp_error *err = path ? &result->output_error : &(gp_error){0};
    const bool found = (path || previews) && show_frame(frames, &shown, &map, err) == GP_OK;
    if (found && path && gp_diff_image_write(path, frames, &map, &shown, err) == GP_OK)
        result->diff_path = path;
    else
        free(path);
    const gp_preview_subject subject = {
        frames, {true, true}, shown.measured ? &map : NULL, &result->errors};
    gp_html_add(setting->page, result, found && previews ? &subject : NULL);
    gp_buffer_free(&map.scores);
}

static void remove_old_diff(const gp_pair_setting *setting, gp_compare_result *result) {
    char *path = name_diff(setting, result);
    if (path)
        gp_diff_image_remove(path, &result->output_error);
    free(path);
}

static int peek(gp_side *side, bool special, gp_error *err) {
    const int rc = special ? GP_FAIL(err, GP_EDATA, "not a regular file")
                           : gp_reader_peek(&side->input, side->path, side->part, err);
    return gp_side_error_context(side, rc, err);
}

/* Returns how many of the two were opened, or a failure. Of two copies, one header is enough. */
static int open_sides(gp_side *sides, const gp_pair *pair, gp_error *err) {
    int rc = GP_OK;
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++)
        rc = peek(&sides[i], pair->special[i], err);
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

static int compare_sides(gp_frames *frames, bool copies, gp_compare_result *result) {
    const gp_comparison *c = frames->comparison;
    gp_side *sides = frames->sides;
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
    const int rc = gp_metrics_measure(frames, result);
    return rc < 0 || result->status != GP_PAIR_OK ? rc
                                                  : gp_sides_check_unread(sides, &result->summary);
}

static int open_and_compare(gp_frames *frames, const gp_decoded_picture *decoded,
                            gp_compare_result *result) {
    gp_error *err = &result->summary;
    gp_side *sides = frames->sides;
    for (int i = 0; decoded && i < GP_SIDES; i++)
        gp_side_adopt(&sides[i], &decoded[i]);
    const int opened = decoded ? GP_SIDES : open_sides(sides, result->pair, err);
    int rc = opened < 0 ? opened : compare_sides(frames, opened < GP_SIDES, result);
    for (int i = 0; i < GP_SIDES && rc == GP_OK; i++)
        rc = gp_side_error_context(&sides[i], gp_reader_check_unchanged(&sides[i].input, rc, err),
                                   err);
    return rc;
}

/* A file that is to become a golden must be readable to its end. */
static void report_unpaired(gp_frames *frames, const gp_pair_setting *setting,
                            gp_compare_result *result) {
    const int own = result->pair->paths[GP_A] ? GP_A : GP_B;
    gp_side *side = &frames->sides[own];
    const bool is_new = frames->comparison->update && own == GP_A;
    const bool previews = gp_html_wants_pictures(setting->page, result);
    gp_error err;
    int rc = GP_OK;
    gp_reader_close(&frames->sides[GP_SIDES - 1 - own].input);
    if ((is_new || previews) && (rc = peek(side, result->pair->special[own], &err)) == GP_OK)
        rc = gp_side_decode(side, GP_READ_PICTURE, &err);
    while (is_new && rc == GP_OK)
        rc = gp_side_next_frame(side, &err);
    result->status = is_new && rc < 0 ? GP_PAIR_FAILED : GP_PAIR_DIFFERENT;
    if (result->status == GP_PAIR_FAILED)
        result->summary = err;
    else
        gp_error_set(&result->summary, "%s: there is only %s", own == GP_A ? "extra" : "missing",
                     side->path);
    const gp_preview_subject subject = {frames, .present = {own == GP_A, own == GP_B}};
    gp_html_add(setting->page, result, previews && rc >= 0 ? &subject : NULL);
}

gp_compare_result gp_compare_pair(gp_frames *frames, const gp_pair_setting *setting,
                                  const gp_pair *pair, const gp_decoded_picture *decoded) {
    gp_compare_result result = {.pair = pair, .frame = -1, .gpu_decoded = decoded};
    const double start = gp_host_now_ms();
    frames->comparison = setting->comparison;
    frames->loaded_mask = &setting->mask;
    for (int i = 0; i < GP_SIDES; i++) {
        gp_side *side = &frames->sides[i];
        side->comparison = setting->comparison;
        side->other = &frames->sides[GP_SIDES - 1 - i];
        side->path = pair->paths[i];
        side->raw = pair->raw[i];
        side->part = pair->parts[i];
    }
    if (pair->skip_reason) {
        result.status = GP_PAIR_SKIPPED;
        gp_error_set(&result.summary, "%s", pair->skip_reason);
    } else if (!pair->paths[GP_A] || !pair->paths[GP_B]) {
        report_unpaired(frames, setting, &result);
    } else if (open_and_compare(frames, decoded, &result) < 0) {
        result.status = GP_PAIR_FAILED;
        result.measured = false;
        result.frame = -1;
        gp_html_add(setting->page, &result, NULL);
    } else if (result.status == GP_PAIR_DIFFERENT) {
        show_difference(frames, setting, &result);
    } else {
        remove_old_diff(setting, &result);
    }
    result.ms = gp_host_now_ms() - start;
    return result;
}

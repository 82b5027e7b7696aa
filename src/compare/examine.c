#include "src/compare/examine.h"

#include "src/compare/judge.h"
#include "src/compare/picture.h"
#include "src/core/host.h"

#include <stdlib.h>

/* Raw data that nothing describes can still be equal or not, as bytes. */
static bool is_just_bytes(const gp_comparison *c, const gp_side *side) {
    const gp_file *file = &side->input.file;
    return !gp_comparison_limits_samples(c) && !c->min_psnr.given && !c->reading.in_format &&
           file->size > 0 && gp_format_by_name(side->path) == &gp_format_raw &&
           !gp_format_by_content(file->bytes, file->loaded);
}

static int open_side(gp_side *side, const gp_desc *raw, const gp_comparison *c, gp_error *err) {
    gp_input *input = &side->input;
    int rc = gp_input_peek(input, side->path, err);
    if (rc < 0 || (c->diff && (rc = gp_file_spool(&input->file, err)) < 0)) /* to be read twice */
        return rc;
    const gp_desc bytes = {.rank = 1, .shape = {input->file.size}};
    const gp_input_hint hint = {.raw = !raw && is_just_bytes(c, side) ? &bytes : raw,
                                .format = c->reading.in_format};
    rc = gp_input_decode(input, side->path, hint, err);
    return rc < 0 ? rc : gp_input_set_layout(input, c->reading.layout, err);
}

static char *name_picture(const char *diff, const char *name, bool in_folder) {
    if (!in_folder)
        return strdup(diff);
    char *own = NULL;
    if (asprintf(&own, "%s%s", name, gp_format_by_name(name) == &gp_format_png ? "" : ".png") < 0)
        return NULL;
    char *path = gp_path_join(diff, own);
    free(own);
    return path;
}

static void draw(gp_examiner *examiner, const gp_comparison *c, bool in_folder,
                 gp_finding *finding) {
    gp_error *err = &finding->picture_error;
    const gp_pair *pair = finding->pair;
    char *path = name_picture(c->diff, pair->name, in_folder);
    int rc = path ? GP_OK : GP_FAIL_MEMORY(err);
    if (path && (gp_path_same(path, pair->paths[GP_A]) || gp_path_same(path, pair->paths[GP_B])))
        rc =
            GP_FAIL(err, GP_EDATA, "the picture would replace %s; give --diff another place", path);
    if (rc == GP_OK &&
        gp_picture_write(path, c, examiner->sides, &examiner->walk, finding, err) == GP_OK)
        finding->picture = path;
    else
        free(path);
}

static int open_and_judge(gp_examiner *examiner, const gp_comparison *c, gp_finding *finding) {
    gp_error *err = &finding->summary;
    for (int i = 0; i < GP_SIDES; i++) {
        gp_side *side = &examiner->sides[i];
        side->path = finding->pair->paths[i];
        if (gp_side_blame(side, open_side(side, finding->pair->raw[i], c, err), err) < 0)
            return GP_EDATA;
        finding->warnings[i] = side->input.tensor.warning;
    }
    return gp_judge(c, examiner->sides, &examiner->walk, finding);
}

gp_finding gp_examine(gp_examiner *examiner, const gp_comparison *comparison, const gp_pair *pair,
                      bool diff_folder) {
    gp_finding finding = {.pair = pair};
    const double start = gp_host_now_ms();
    if (pair->skip_reason) {
        finding.verdict = GP_PASSED_OVER;
        gp_error_set(&finding.summary, "%s", pair->skip_reason);
    } else if (!pair->paths[GP_A] || !pair->paths[GP_B]) {
        finding.verdict = GP_DIFFERENT;
        gp_error_set(&finding.summary, "%s: there is only %s",
                     pair->paths[GP_A] ? "extra" : "missing",
                     pair->paths[pair->paths[GP_A] ? GP_A : GP_B]);
    } else if (open_and_judge(examiner, comparison, &finding) < 0) {
        finding.verdict = GP_UNREAD;
    } else if (finding.verdict == GP_DIFFERENT && comparison->diff) {
        draw(examiner, comparison, diff_folder, &finding);
    }
    finding.ms = gp_host_now_ms() - start;
    return finding;
}

void gp_examiner_rest(gp_examiner *examiner) {
    for (int i = 0; i < GP_SIDES; i++)
        gp_input_free(&examiner->sides[i].input);
}

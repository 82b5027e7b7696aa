#include "src/compare/update.h"

#include "src/io/commit.h"
#include "src/io/interrupt.h"
#include "src/io/tar_reader.h"

#include <stdlib.h>

int gp_update_check(const gp_pairs *pairs, const char *const arguments[GP_SIDES], gp_error *err) {
    if (gp_path_is_tar(arguments[GP_B]) && gp_path_type(arguments[GP_B]) != S_IFDIR)
        return GP_FAIL(err, GP_EUSAGE, "--update cannot change the files of an archive");
    for (const gp_pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        for (int side = 0; side < GP_SIDES; side++) {
            const char *path = pair->paths[side];
            if (pair->parts[side].array)
                return GP_FAIL(err, GP_EUSAGE, "--update copies whole files, and not one array");
            if (path &&
                (gp_output_is_direct(path) || (side == GP_B && pair->parts[side].container)) &&
                !pair->special[side])
                return GP_FAIL(err, GP_EUSAGE, "--update needs files, and %s is none",
                               gp_path_input_label(path));
        }
    }
    return GP_OK;
}

static int copy(const char *from, gp_file_part part, const char *to, gp_atomic_file *output,
                gp_error *err) {
    gp_file file = {0};
    int rc = gp_file_open_part(&file, from, part, err);
    if (rc == GP_OK && (rc = gp_atomic_file_open(output, to, err)) == GP_OK &&
        (rc = gp_file_copy(&file, output->file, err)) == GP_OK)
        rc = gp_file_check_unchanged(&file, err);
    gp_file_close(&file);
    return rc;
}

/* The copy of a header names its data file as the original does. Any other name than the header's
 * own could be another golden's data. */
static int place_data_file(const char *header, const char *data, const char *target, char **path,
                           gp_error *err) {
    const char *name = gp_path_name(data);
    const size_t stem =
        (size_t)(gp_path_name(header) - header) + strcspn(gp_path_name(header), ".");
    if (strcmp(gp_path_name(header), gp_path_name(target)) != 0 ||
        strncmp(header, data, stem + 1) != 0 || name - data != gp_path_name(header) - header)
        return GP_FAIL(err, GP_EDATA,
                       "its data file %s would not keep its place; copy both by hand", name);
    return (*path = gp_path_beside(target, name)) ? GP_OK : GP_FAIL_MEMORY(err);
}

static int copy_files(const gp_pair *pair, const char *target, gp_error *err) {
    const char *source = pair->paths[GP_A];
    const gp_item item = {(char *)source, .part = pair->parts[GP_A],
                          .guess = gp_format_by_name(source)};
    char *data = gp_item_companion(&item);
    char *data_target = NULL;
    gp_atomic_file outputs[2] = {0};
    int rc = data ? place_data_file(source, data, target, &data_target, err) : GP_OK;
    if (rc == GP_OK && (rc = copy(source, item.part, target, &outputs[0], err)) == GP_OK && data)
        rc = copy(data, (gp_file_part){0}, data_target, &outputs[1], err);
    gp_commit commit = {0};
    gp_interrupt_defer();
    rc = gp_commit_add(&commit, &outputs[0], target, rc, err);
    rc = gp_commit_close(&commit, gp_commit_add(&commit, &outputs[1], data_target, rc, err), err);
    gp_interrupt_allow();
    free(data);
    free(data_target);
    return rc;
}

int gp_update_pair(const gp_pairs *pairs, const gp_pair *pair, const char *reference,
                   gp_error *err) {
    char *target = pair->paths[GP_B] ? strdup(pair->paths[GP_B])
                   : pairs->folders  ? gp_path_join(reference, pair->name)
                                     : strdup(reference);
    if (!target)
        return GP_FAIL_MEMORY(err);
    const int rc = gp_format_by_name(pair->paths[GP_A]) == gp_format_by_name(target)
                       ? copy_files(pair, target, err)
                       : GP_FAIL(err, GP_EDATA, "%s is of another format", pair->paths[GP_A]);
    gp_error_context(err, rc, "cannot update", target);
    free(target);
    return rc;
}

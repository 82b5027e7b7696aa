#include "src/batch/inputs/sidecars.h"

#include "src/core/path.h"
#include "src/formats/bytes.h"
#include "src/io/file.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

/* Looks for the first `kept` bytes of the path with a suffix, in lower case and then in upper. */
static bool find_sidecar(const char *path, size_t kept, const char *suffix, char found[PATH_MAX]) {
    if (snprintf(found, PATH_MAX, "%.*s%s", (int)kept, path, suffix) >= PATH_MAX)
        return false;
    for (int upper = 0; upper < 2; upper++) {
        for (char *at = found + kept; *at; at++)
            *at = (char)(upper ? toupper : tolower)((unsigned char)*at);
        if (gp_path_type(found) == S_IFREG)
            return true;
    }
    return false;
}

/* That of a.tif is a.tfw, a.tifw or a.wld. */
static bool find_world_file(const char *path, char found[PATH_MAX]) {
    const char *dot = strrchr(gp_path_name(path), '.');
    const size_t length = strlen(path);
    if (!dot || !dot[1])
        return find_sidecar(path, length, ".wld", found);
    const size_t stem = (size_t)(dot + 1 - path);
    char long_form[NAME_MAX + 2];
    snprintf(long_form, sizeof long_form, "%sw", dot + 1);
    return find_sidecar(path, stem, (char[]){dot[1], path[length - 1], 'w', 0}, found) ||
           find_sidecar(path, stem, long_form, found) || find_sidecar(path, stem, "wld", found);
}

/* Most of GDAL's .aux.xml files hold only statistics, which a viewer left there. */
static bool may_hold_place(const char *path) {
    gp_file file = {0};
    gp_error err;
    bool may = gp_file_open(&file, path, &err) < 0 || gp_file_load(&file, true, &err) < 0;
    const gp_span text = {file.bytes, file.loaded};
    may = may || gp_span_find(text, "<GeoTransform") || gp_span_find(text, "<GCPList") ||
          gp_span_find(text, "<SourceGCPs");
    gp_file_close(&file);
    return may;
}

void gp_omit_sidecars(gp_omissions *lost, const char *path, bool moved) {
    char found[PATH_MAX];
    if (moved && (find_world_file(path, found) ||
                  (find_sidecar(path, strlen(path), ".aux.xml", found) && may_hold_place(found))))
        gp_omit(lost, GP_OMITS_METADATA, "the place that %s gives it", gp_path_name(found));
    if (find_sidecar(path, strlen(path), ".ovr", found))
        gp_omit(lost, GP_OMITS_MEMBERS, "its overviews in %s", gp_path_name(found));
}

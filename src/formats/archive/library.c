#include "src/formats/archive/library.h"

struct gp_archive_calls gp_libarchive;

int gp_archive_load(gp_error *err) {
    static gp_library library = {"tar and .npz archives",
                                 GP_ARCHIVE_SONAME,
                                 GP_ARCHIVE_PACKAGE,
                                 "GPUPROC_ARCHIVE",
                                 GP_ARCHIVE_CALLS(GP_CALL_SYMBOL),
                                 .addresses = &gp_libarchive};
    return gp_library_load(&library, err);
}

int gp_archive_fail(struct archive *archive, int status, const char *what, gp_error *err) {
    const char *reason = gp_libarchive.archive_error_string(archive);
    return GP_FAIL(err, status, "%s%s%s", what, reason ? ": " : "", reason ? reason : "");
}

int gp_archive_start_member(struct archive *archive, const char *name, int64_t size,
                            gp_error *err) {
    struct archive_entry *entry = gp_libarchive.archive_entry_new();
    if (!entry)
        return GP_FAIL_MEMORY(err);
    gp_libarchive.archive_entry_copy_pathname(entry, name);
    gp_libarchive.archive_entry_set_size(entry, size);
    gp_libarchive.archive_entry_set_mode(entry, AE_IFREG | 0644);
    const int status = gp_libarchive.archive_write_header(archive, entry);
    gp_libarchive.archive_entry_free(entry);
    return status < ARCHIVE_WARN ? gp_archive_fail(archive, GP_ESYSTEM, name, err) : GP_OK;
}

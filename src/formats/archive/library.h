/* libarchive, which is loaded on first use. */
#ifndef GP_FORMATS_ARCHIVE_LIBRARY_H
#define GP_FORMATS_ARCHIVE_LIBRARY_H

#include "src/core/library.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define GP_ARCHIVE_CALLS(X) \
    X(archive_error_string) X(archive_filter_bytes) X(archive_filter_code) \
    X(archive_read_new) X(archive_read_free) X(archive_read_open_fd) \
    X(archive_read_open_memory) X(archive_format_name) \
    X(archive_read_support_format_tar) X(archive_read_support_format_zip_seekable) \
    X(archive_read_support_filter_gzip) X(archive_read_support_filter_bzip2) \
    X(archive_read_support_filter_xz) X(archive_read_support_filter_zstd) \
    X(archive_read_next_header) X(archive_read_data) X(archive_read_header_position) \
    X(archive_write_new) X(archive_write_free) X(archive_write_open_FILE) X(archive_write_close) \
    X(archive_write_set_format_gnutar) X(archive_write_set_format_zip) \
    X(archive_write_set_format_option) \
    X(archive_write_set_bytes_per_block) \
    X(archive_write_header) X(archive_write_data) X(archive_write_fail) \
    X(archive_entry_new) X(archive_entry_free) X(archive_entry_pathname) X(archive_entry_size) \
    X(archive_entry_hardlink) X(archive_entry_filetype) X(archive_entry_sparse_count) \
    X(archive_entry_copy_pathname) X(archive_entry_set_size) X(archive_entry_set_mode)
/* clang-format on */

extern struct gp_archive_calls { GP_ARCHIVE_CALLS(GP_CALL_POINTER) } gp_libarchive;

int gp_archive_load(gp_error *err);

/* Fails with the library's reason. */
int gp_archive_fail(struct archive *archive, int status, const char *what, gp_error *err);

/* Starts a member of an archive that is being written. It has no owner and no date, so that the
 * same members give the same archive. */
int gp_archive_start_member(struct archive *archive, const char *name, int64_t size, gp_error *err);

#endif

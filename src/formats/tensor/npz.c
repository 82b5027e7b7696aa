/* NumPy's .npz: a zip archive of .npy files, through libarchive. The native blob has one byte if
 * the array was compressed. */
#include "src/formats/archive/library.h"
#include "src/formats/arrays.h"
#include "src/formats/raw.h"

#include <locale.h>
#include <stdlib.h>

#define SUFFIX ".npy"

enum { NUMPY_LEVEL = 6, CHUNK = 1 << 20 };

static bool sniff(const uint8_t *bytes, size_t size) {
    enum { NAME_LENGTH = 26, NAME = 30 };
    if (!GP_STARTS_WITH(bytes, size, "PK\3\4") || size <= NAME)
        return false;
    const size_t end = NAME + gp_little(bytes + NAME_LENGTH, 2);
    return end <= size && memcmp(bytes + end - strlen(SUFFIX), SUFFIX, strlen(SUFFIX)) == 0;
}

/* libarchive gives and takes names in the thread's encoding, which is otherwise ASCII. */
static locale_t enter_utf8(void) {
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    return utf8 ? uselocale(utf8) : NULL;
}

static void leave_utf8(locale_t before) {
    if (before)
        freelocale(uselocale(before));
}

/* It can only go forwards through the members. */
typedef struct cursor {
    struct archive *archive;
    struct archive_entry *entry;
    int64_t passed; /* members whose headers were read */
} cursor;

static int fail_damaged(struct archive *archive, gp_error *err) {
    return gp_archive_fail(archive, GP_EDATA, "the .npz is cut short or damaged", err);
}

static int restart(cursor *c, const gp_source *source, gp_error *err) {
    gp_libarchive.archive_read_free(c->archive);
    *c = (cursor){.archive = gp_libarchive.archive_read_new()};
    if (!c->archive)
        return GP_FAIL_MEMORY(err);
    gp_libarchive.archive_read_support_format_zip_seekable(c->archive);
    return gp_libarchive.archive_read_open_memory(c->archive, source->bytes, source->size) < 0
               ? fail_damaged(c->archive, err)
               : GP_OK;
}

/* Returns GP_OK, GP_NO_MORE_MEMBERS or a failure. */
static int advance(cursor *c, gp_error *err) {
    const int status = gp_libarchive.archive_read_next_header(c->archive, &c->entry);
    c->passed++;
    return status == ARCHIVE_EOF   ? GP_NO_MORE_MEMBERS
           : status < ARCHIVE_WARN ? fail_damaged(c->archive, err)
                                   : GP_OK;
}

static void close_cursor(void *c) {
    gp_libarchive.archive_read_free(((cursor *)c)->archive);
    free(c);
}

/* One member, which is unpacked as its samples are asked for. */
typedef struct member {
    gp_rows base;
    gp_source source;
    struct archive *archive;
    bool owns_archive;
    gp_stored stored;
    int64_t left; /* bytes that the library has yet to give */
    gp_span held; /* those that it gave with the header */
    uint8_t head[GP_PLAIN_HEADER_BYTES];
} member;

/* The library tests the checksum when it finds the end. */
static int unpack(member *m, void *out, int64_t bytes, gp_error *err) {
    for (int64_t done = 0; done < bytes;) {
        const int64_t before = gp_libarchive.archive_filter_bytes(m->archive, -1);
        const int64_t count = gp_libarchive.archive_read_data(m->archive, (char *)out + done,
                                                              (size_t)gp_min(bytes - done, CHUNK));
        if (count <= 0)
            return fail_damaged(m->archive, err);
        gp_source_pass(&m->source,
                       (gp_range){before, gp_libarchive.archive_filter_bytes(m->archive, -1)});
        done += count;
    }
    m->left -= bytes;
    return bytes && !m->left && gp_libarchive.archive_read_data(m->archive, &(char){0}, 1) != 0
               ? fail_damaged(m->archive, err)
               : GP_OK;
}

static int take(member *m, char *out, int64_t bytes, gp_error *err) {
    const gp_span held = gp_take(&m->held, (size_t)gp_min(bytes, (int64_t)m->held.size));
    memcpy(out, held.at, held.size);
    return unpack(m, out + held.size, bytes - (int64_t)held.size, err);
}

static int read_samples(gp_rows *rows, char *samples, int64_t count, gp_error *err) {
    member *m = (member *)rows;
    int rc = GP_OK;
    char skipped[1 << 15];
    for (int64_t left = count * rows->row_bytes; !samples && left > 0 && rc == GP_OK;
         left -= (int64_t)sizeof skipped)
        rc = take(m, skipped, gp_min(left, sizeof skipped), err);
    if (!samples || (rc = take(m, samples, count * rows->row_bytes, err)) < 0)
        return rc;
    if (m->stored.big_endian)
        gp_swap_bytes(samples, count, (int)rows->row_bytes);
    return m->stored.unsigned_i64 ? gp_raw_check_unsigned(samples, count, err) : GP_OK;
}

static void destroy_member(gp_rows *rows) {
    member *m = (member *)rows;
    if (m->owns_archive)
        gp_libarchive.archive_read_free(m->archive);
    free(m);
}

static int read_head(member *m, gp_tensor *tensor, gp_error *err) {
    const int64_t size = m->left;
    gp_source npy = {m->head, (size_t)gp_clamp(size, 0, sizeof m->head),
                     .omissions = m->source.omissions};
    int rc = unpack(m, m->head, (int64_t)npy.size, err);
    if (rc == GP_OK && !gp_format_npy.sniff(npy.bytes, npy.size))
        rc = GP_FAIL(err, GP_EDATA, "the .npz has a member that is not a .npy file");
    if (rc < 0 ||
        (rc = gp_format_npy.read_header(&gp_format_npy, &npy, tensor, &m->stored, err)) < 0 ||
        (rc = gp_raw_check_size(&tensor->desc, size - m->stored.offset, err)) < 0)
        return rc;
    m->held = (gp_span){m->head + m->stored.offset, npy.size - (size_t)m->stored.offset};
    m->base.row_bytes = gp_dtype_size(tensor->desc.dtype);
    if (!strstr(gp_libarchive.archive_format_name(m->archive), "uncompressed"))
        rc = gp_blob_append(m->source.blobs, GP_BLOB_NATIVE, "", 1, tensor, err);
    if (rc < 0 || gp_desc_bytes(&tensor->desc) <= (int64_t)m->source.size)
        return rc;
    return gp_source_check_limits(&m->source, &tensor->desc, (double)size / GP_DEFLATE_GROWTH, err);
}

static int read_array(void *file, const gp_array *array, const gp_source *source, gp_tensor *tensor,
                      gp_error *err) {
    cursor *c = file;
    int rc = c->passed > array->index ? restart(c, source, err) : GP_OK;
    while (rc == GP_OK && c->passed <= array->index)
        rc = advance(c, err);
    if (rc != GP_OK)
        return rc < 0 ? rc : GP_FAIL_CUT_SHORT(err);
    member *m = malloc(sizeof *m);
    if (!m)
        return GP_FAIL_MEMORY(err);
    *m = (member){{read_samples, destroy_member, .skips = true},
                  *source,
                  c->archive,
                  .left = gp_libarchive.archive_entry_size(c->entry)};
    if ((rc = read_head(m, tensor, err)) < 0 || source->header_only) {
        free(m);
        return rc;
    }
    if (!gp_tensor_is_dense(tensor) || !gp_desc_count(&tensor->desc))
        m->source.rows = NULL;
    if ((m->owns_archive = m->source.rows))
        c->archive = NULL;
    const gp_source own = m->source;
    return gp_source_offer_rows(&own, &m->base, tensor, err);
}

static int list_arrays(const gp_source *source, gp_arrays *arrays, gp_error *err) {
    int rc = gp_archive_load(err);
    if (rc < 0)
        return rc;
    cursor *c = arrays->file = calloc(1, sizeof *c);
    rc = c ? restart(c, source, err) : GP_FAIL_MEMORY(err);
    const locale_t before = enter_utf8();
    while (rc == GP_OK && (rc = advance(c, err)) == GP_OK) {
        const char *name = gp_libarchive.archive_entry_pathname(c->entry);
        const char *suffix = name ? strrchr(name, '.') : NULL;
        if (suffix && strcmp(suffix, SUFFIX) == 0)
            rc = gp_arrays_add(arrays, name, (size_t)(suffix - name), c->passed - 1, err);
        else
            gp_omit(source->omissions, source->array ? GP_OMITS_UNNAMED : GP_OMITS_DATA,
                    "its members that are not arrays");
    }
    leave_utf8(before);
    return rc < 0 ? rc : GP_OK;
}

static int read_npz(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_arrays arrays = {.noun = "array", .read = read_array, .close = close_cursor};
    return gp_arrays_read(&arrays, list_arrays(source, &arrays, err), source, tensor, err);
}

typedef struct packer {
    gp_rows base;
    struct archive *archive;
    int64_t left; /* bytes of the member */
} packer;

static int pack(gp_rows *rows, char *bytes, int64_t count, gp_error *err) {
    packer *p = (packer *)rows;
    bool good = true;
    for (int64_t done = 0; good && done < count; done += CHUNK) {
        const int64_t part = gp_min(count - done, CHUNK);
        good = gp_libarchive.archive_write_data(p->archive, bytes + done, (size_t)part) == part;
    }
    p->left -= count;
    if (good && (p->left > 0 || gp_libarchive.archive_write_close(p->archive) == ARCHIVE_OK))
        return GP_OK;
    return gp_archive_fail(p->archive, GP_ESYSTEM, "the .npz", err);
}

static void destroy_packer(gp_rows *rows) {
    packer *p = (packer *)rows;
    if (p->archive && p->left)
        gp_libarchive.archive_write_fail(p->archive);
    gp_libarchive.archive_write_free(p->archive);
    free(p);
}

static int open_zip(struct archive *zip, FILE *file, int level, gp_error *err) {
    const char digit[] = {(char)('0' + level), '\0'};
    if (gp_libarchive.archive_write_set_format_zip(zip) < 0 ||
        gp_libarchive.archive_write_set_format_option(zip, "zip", "compression-level", digit) < 0 ||
        gp_libarchive.archive_write_set_bytes_per_block(zip, 0) < 0 ||
        gp_libarchive.archive_write_open_FILE(zip, file) < 0)
        return gp_archive_fail(zip, GP_ESYSTEM, "the .npz", err);
    return GP_OK;
}

static int start_array(packer *p, const gp_tensor *tensor, gp_error *err) {
    char header[1024];
    char *name;
    FILE *text = fmemopen(header, sizeof header, "w");
    if (!text)
        return GP_FAIL_MEMORY(err);
    gp_format_npy.write_header(&gp_format_npy, text, &tensor->desc, err);
    const int64_t size = ftello(text);
    fclose(text);
    if (asprintf(&name, "%s" SUFFIX, gp_array_name(tensor, "arr_0")) < 0)
        return GP_FAIL_MEMORY(err);
    p->left = size + gp_desc_bytes(&tensor->desc);
    const locale_t before = enter_utf8();
    const int rc = gp_archive_start_member(p->archive, name, p->left, err);
    leave_utf8(before);
    free(name);
    return rc < 0 ? rc : pack(&p->base, header, size, err);
}

static int write_rows(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                      gp_rows **rows, gp_error *err) {
    int rc = gp_archive_load(err);
    if (rc < 0)
        return rc;
    packer *p = malloc(sizeof *p);
    if (!p)
        return GP_FAIL_MEMORY(err);
    *p = (packer){{pack, destroy_packer, .row_bytes = 1}, gp_libarchive.archive_write_new(), -1};
    *rows = &p->base;
    const int level =
        gp_compression(options, tensor->metadata[GP_BLOB_NATIVE].data ? NUMPY_LEVEL : 0);
    rc = p->archive ? open_zip(p->archive, file, level, err) : GP_FAIL_MEMORY(err);
    return rc < 0 ? rc : start_array(p, tensor, err);
}

static int write_whole(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_error *err) {
    gp_rows *rows = NULL;
    int rc = write_rows(file, tensor, options, &rows, err);
    if (rc == GP_OK)
        rc = gp_rows_write(rows, tensor->data, gp_desc_bytes(&tensor->desc), err);
    gp_rows_close(rows);
    return rc;
}

const gp_format gp_format_npz = {.name = "npz",
                                 .extensions = "npz",
                                 .takes = GP_TAKES_COMPRESSION,
                                 .sniff = sniff,
                                 .read = read_npz,
                                 .write = write_whole,
                                 .write_rows = write_rows,
                                 .needs_whole = gp_raw_is_written_whole,
                                 .holds.blobs =
                                     GP_BLOB_BIT(GP_BLOB_ARRAY) | GP_BLOB_BIT(GP_BLOB_NATIVE),
                                 .has_arrays = true};

#include "src/run/input.h"

#include "src/formats/raw.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

size_t gp_input_split(const char *argument, gp_desc *raw) {
    const char *at = strrchr(argument, '@');
    gp_desc desc;
    if (!at || !gp_raw_parse(at + 1, &desc) || access(argument, F_OK) == 0)
        return strlen(argument);
    *raw = desc;
    return (size_t)(at - argument);
}

static void drop_bytes(gp_file_bytes *file) {
    if (file->mapped)
        munmap(file->bytes, file->size);
    else
        free(file->bytes);
    file->bytes = NULL;
    file->size = 0;
    file->mapped = false;
}

static int read_stream(gp_file_bytes *file, int fd, gp_error *err) {
    for (size_t capacity = 0;;) {
        if (file->size == capacity) {
            capacity += capacity / 2 + (1 << 20);
            const int rc = gp_memory_check((int64_t)capacity, err);
            if (rc < 0)
                return rc;
            void *larger = realloc(file->bytes, capacity);
            if (!larger)
                return GP_FAIL_MEMORY(err);
            file->bytes = larger;
        }
        const ssize_t count = read(fd, (char *)file->bytes + file->size, capacity - file->size);
        if (count == 0)
            return GP_OK;
        if (count > 0)
            file->size += (size_t)count;
        else if (errno != EINTR)
            return GP_FAIL(err, GP_EDATA, "%s", strerror(errno));
    }
}

static int load_bytes(gp_file_bytes *file, const char *path, bool header_only, gp_error *err) {
    drop_bytes(file);
    if (strcmp(path, "-") == 0)
        return read_stream(file, STDIN_FILENO, err);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return GP_FAIL(err, GP_EDATA, "%s", strerror(errno));
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        /* Populating keeps the disk's time out of the kernels' figures. */
        void *map = mmap(NULL, (size_t)status.st_size, PROT_READ,
                         MAP_PRIVATE | (header_only ? 0 : MAP_POPULATE), fd, 0);
        if (map != MAP_FAILED) {
            file->bytes = map;
            file->size = (size_t)status.st_size;
            file->mapped = true;
        }
    }
    const int rc = file->mapped ? GP_OK : read_stream(file, fd, err);
    close(fd);
    return rc;
}

int gp_input_load(gp_input *input, const char *path, bool header_only, gp_error *err) {
    drop_bytes(&input->companion);
    free(input->companion_path);
    input->companion_path = NULL;
    return load_bytes(&input->file, path, header_only, err);
}

typedef struct loader {
    gp_input *input;
    const char *path;
    bool header_only;
} loader;

static int load_companion(void *opaque, const char *name, const uint8_t **bytes, size_t *size,
                          gp_error *err) {
    const loader *from = opaque;
    gp_input *input = from->input;
    if (!(input->companion_path = gp_path_beside(from->path, name)))
        return GP_FAIL_MEMORY(err);
    /* A header must not make us wait on a pipe, or read a device without end. */
    struct stat status;
    if (stat(input->companion_path, &status) != 0)
        return GP_FAIL(err, GP_EDATA, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode) || strcmp(input->companion_path, "-") == 0)
        return GP_FAIL(err, GP_EDATA, "not a regular file");
    const int rc = load_bytes(&input->companion, input->companion_path, from->header_only, err);
    *bytes = input->companion.bytes;
    *size = input->companion.size;
    return rc;
}

int gp_input_decode(gp_input *input, const char *path, const gp_desc *raw, bool header_only,
                    gp_error *err) {
    const gp_source source = {.bytes = input->file.bytes,
                              .size = input->file.size,
                              .header_only = header_only,
                              .raw = raw && raw->rank ? raw : NULL,
                              .samples = &input->samples,
                              .profile = &input->profile,
                              .load_companion = load_companion,
                              .loader = &(loader){input, path, header_only}};
    return gp_format_read(&source, path, &input->tensor, &input->format, err);
}

int gp_input_read(gp_input *input, const char *path, const gp_desc *raw, bool header_only,
                  gp_error *err) {
    const int rc = gp_input_load(input, path, header_only, err);
    return rc < 0 ? rc : gp_input_decode(input, path, raw, header_only, err);
}

int gp_input_set_layout(gp_input *input, const char *layout, gp_error *err) {
    gp_desc *desc = &input->tensor.desc;
    if (desc->layout[0])
        return GP_OK;
    if (layout && strlen(layout) != (size_t)desc->rank)
        return GP_FAIL(err, GP_EDATA, "--layout %s names %zu axes, but the shape is %s", layout,
                       strlen(layout), gp_desc_shape_text(desc).text);
    snprintf(desc->layout, sizeof desc->layout, "%s",
             layout ? layout : gp_desc_default_layout(desc));
    return GP_OK;
}

void gp_input_free(gp_input *input) {
    drop_bytes(&input->file);
    drop_bytes(&input->companion);
    free(input->companion_path);
    gp_buffer_free(&input->samples);
    gp_buffer_free(&input->profile);
}

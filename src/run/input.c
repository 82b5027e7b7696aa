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

static void drop_bytes(gp_input *input) {
    if (input->mapped)
        munmap(input->bytes, input->size);
    else
        free(input->bytes);
    input->bytes = NULL;
    input->size = 0;
    input->mapped = false;
}

static int read_stream(gp_input *input, int fd, gp_error *err) {
    for (size_t capacity = 0;;) {
        if (input->size == capacity) {
            capacity += capacity / 2 + (1 << 20);
            const int rc = gp_memory_check((int64_t)capacity, err);
            if (rc < 0)
                return rc;
            void *larger = realloc(input->bytes, capacity);
            if (!larger)
                return GP_FAIL_MEMORY(err);
            input->bytes = larger;
        }
        const ssize_t count = read(fd, (char *)input->bytes + input->size, capacity - input->size);
        if (count == 0)
            return GP_OK;
        if (count > 0)
            input->size += (size_t)count;
        else if (errno != EINTR)
            return GP_FAIL(err, GP_EDATA, "%s", strerror(errno));
    }
}

int gp_input_load(gp_input *input, const char *path, bool header_only, gp_error *err) {
    drop_bytes(input);
    if (strcmp(path, "-") == 0)
        return read_stream(input, STDIN_FILENO, err);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return GP_FAIL(err, GP_EDATA, "%s", strerror(errno));
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        /* Populating keeps the disk's time out of the kernels' figures. */
        void *map = mmap(NULL, (size_t)status.st_size, PROT_READ,
                         MAP_PRIVATE | (header_only ? 0 : MAP_POPULATE), fd, 0);
        if (map != MAP_FAILED) {
            input->bytes = map;
            input->size = (size_t)status.st_size;
            input->mapped = true;
        }
    }
    const int rc = input->mapped ? GP_OK : read_stream(input, fd, err);
    close(fd);
    return rc;
}

int gp_input_decode(gp_input *input, const char *path, const gp_desc *raw, bool header_only,
                    gp_error *err) {
    const gp_source source = {.bytes = input->bytes,
                              .size = input->size,
                              .header_only = header_only,
                              .raw = raw && raw->rank ? raw : NULL,
                              .samples = &input->samples,
                              .profile = &input->profile};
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
    drop_bytes(input);
    gp_buffer_free(&input->samples);
    gp_buffer_free(&input->profile);
}

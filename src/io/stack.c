#include "src/io/stack.h"

#include "kernels/base/budget.h"
#include "src/io/file.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE                                                                        \
    23 /* Linux 5.14 has it, but the headers of the wheel's build are older. */
#endif

enum { CHUNK = 128 << 10, WORTH_MAPPING = 32 << 10, STRETCH = 16 << 20 };

static int fail_writing(gp_stack *stack, int cause, gp_error *err) {
    stack->lost = cause;
    return GP_FAIL(err, GP_ESYSTEM, "cannot write %s%s%s: %s", stack->path,
                   stack->output.temporary ? "" : " by way of ",
                   stack->output.temporary ? "" : gp_scratch_folder(), strerror(cause));
}

int gp_stack_open(gp_stack *stack, const char *path, const gp_format *format, int64_t slots,
                  gp_replacing replacing, gp_error *err) {
    *stack = (gp_stack){
        .path = path, .format = format, .slots = slots, .output = {.replacing = replacing}};
    const int rc = gp_atomic_file_open(&stack->output, path, err);
    if (rc < 0)
        return gp_error_context(err, rc, "cannot write", path);
    stack->file = stack->output.temporary ? stack->output.file : gp_scratch_open();
    return stack->file ? GP_OK : fail_writing(stack, errno, err);
}

/* A header has room for any count of rows, so the last one fits where the first one was. */
static int write_header(gp_stack *stack, gp_error *err) {
    gp_desc desc = {.dtype = stack->row.dtype, .rank = stack->row.rank + 1, .shape = {stack->rows}};
    if (desc.rank > GP_MAX_RANK)
        return GP_FAIL(err, GP_EDATA, "a stack of it would have more than %d axes", GP_MAX_RANK);
    memcpy(desc.shape + 1, stack->row.shape, (size_t)stack->row.rank * sizeof *desc.shape);
    if (fseek(stack->file, 0, SEEK_SET) != 0)
        return fail_writing(stack, errno, err);
    const int rc = stack->format->write_header(stack->format, stack->file, &desc, err);
    stack->header_bytes = ftell(stack->file);
    return rc == GP_OK && fflush(stack->file) != 0 ? fail_writing(stack, errno, err) : rc;
}

static int64_t offset_of(const gp_stack *stack, int64_t slot) {
    return stack->header_bytes + slot * gp_desc_bytes(&stack->row);
}

/* Writes to one file take turns at its lock, and on a RAM disk that is all that holds the threads
 * back. Pages of a mapping are filled side by side. */
static void map_slots(gp_stack *stack) {
    const int fd = fileno(stack->file);
    const int64_t size = offset_of(stack, stack->slots);
    struct statfs disk;
    if (gp_desc_bytes(&stack->row) < WORTH_MAPPING || gp_memory_cap() || fstatfs(fd, &disk) != 0 ||
        disk.f_type != TMPFS_MAGIC || ftruncate(fd, size) != 0)
        return;
    void *mapped = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    stack->mapped = mapped == MAP_FAILED ? NULL : mapped;
}

/* The pages are asked for first, so that a full disk is a failure here and not a signal. */
static bool write_mapped(const gp_stack *stack, int64_t offset, const char *bytes, int64_t size) {
    const int64_t lead = offset % getpagesize();
    char *pages = stack->mapped + offset - lead;
    if (madvise(pages, (size_t)(lead + size), MADV_POPULATE_WRITE) != 0)
        return false;
    memcpy(pages + lead, bytes, (size_t)size);
    /* Dropping pages stops every thread, so it is done seldom, and well behind those at work. */
    const int64_t first = gp_max(offset / STRETCH - 2, 0);
    const int64_t end = (offset + size) / STRETCH - 1;
    if (end > first && (offset + size) / STRETCH > offset / STRETCH)
        madvise(stack->mapped + first * STRETCH, (size_t)((end - first) * STRETCH), MADV_DONTNEED);
    return true;
}

/* These two leave errno set on failure. */
static bool write_at(const gp_stack *stack, int64_t offset, const char *bytes, int64_t size) {
    if (stack->mapped && write_mapped(stack, offset, bytes, size))
        return true;
    for (ssize_t count = 0; size > 0; offset += count, bytes += count, size -= count) {
        if ((count = pwrite(fileno(stack->file), bytes, (size_t)size, offset)) < 0)
            return false;
    }
    return true;
}

/* To the output if `to` is negative. */
static bool copy_bytes(const gp_stack *stack, int64_t to, gp_range from) {
    char chunk[CHUNK];
    for (int64_t done = 0, count; done < gp_length(from); done += count) {
        errno = EIO;
        count = pread(fileno(stack->file), chunk, (size_t)gp_min(CHUNK, gp_length(from) - done),
                      from.begin + done);
        if (count <= 0 || !(to < 0 ? fwrite(chunk, (size_t)count, 1, stack->output.file) == 1
                                   : write_at(stack, to + done, chunk, count)))
            return false;
    }
    return true;
}

static int check_row(const gp_stack *stack, const gp_desc *desc, gp_error *err) {
    const gp_desc *row = &stack->row;
    if (desc->dtype == row->dtype && gp_desc_same_shape(desc, row))
        return GP_OK;
    const char *remedy =
        desc->dtype != row->dtype ? desc->meaning.image ? "--dtype with --rescale" : "--dtype"
        : desc->meaning.image && gp_desc_length(desc, 'c') != gp_desc_length(row, 'c')
            ? "--channels"
            : "resize --size with --fit cover or pad";
    return GP_FAIL(err, GP_EDATA,
                   "it gives %s %s, but the stack has %s %s from %s; %s makes them alike",
                   gp_dtype_names[desc->dtype], gp_desc_shape_text(desc).text,
                   gp_dtype_names[row->dtype], gp_desc_shape_text(row).text, stack->first, remedy);
}

static int put(gp_tensor_sink *sink, const void *samples, int64_t count, gp_error *err) {
    gp_stack_row *row = (gp_stack_row *)sink;
    gp_stack *stack = row->stack;
    const gp_desc *desc = &row->desc;
    if (!stack->first)
        stack->row = *desc;
    const int rc = stack->first ? check_row(stack, desc, err) : write_header(stack, err);
    const int64_t size = gp_dtype_size(desc->dtype);
    const int64_t offset = offset_of(stack, row->slot) + row->given * size;
    row->given += count;
    return rc < 0 || write_at(stack, offset, samples, count * size)
               ? rc
               : fail_writing(stack, errno, err);
}

gp_tensor_sink *gp_stack_row_sink(gp_stack_row *row, gp_stack *stack, int64_t slot,
                                  const gp_desc *desc) {
    *row = (gp_stack_row){{.put = put}, stack, slot, .desc = *desc};
    return &row->sink;
}

const char *gp_stack_check_white(gp_stack *stack, double white) {
    if (stack->white == 0)
        stack->white = white;
    return white == 0 || white == stack->white ? NULL
                                               : "its samples have another range than the first "
                                                 "image's; --rescale makes them alike";
}

int64_t gp_stack_keep(gp_stack *stack, int64_t slot, const char *input) {
    if (!stack->first) {
        map_slots(stack);
        stack->first = input;
    }
    if (slot != stack->rows &&
        !copy_bytes(stack, offset_of(stack, stack->rows),
                    (gp_range){offset_of(stack, slot), offset_of(stack, slot + 1)}))
        stack->lost = errno;
    return stack->rows++;
}

static int finish(gp_stack *stack, gp_error *err) {
    const int rc = write_header(stack, err);
    const int64_t size = offset_of(stack, stack->rows);
    if (rc < 0 || (stack->output.temporary ? ftruncate(fileno(stack->file), size) == 0
                                           : copy_bytes(stack, -1, (gp_range){0, size})))
        return rc;
    return fail_writing(stack, errno, err);
}

int gp_stack_close(gp_stack *stack, gp_commit *commit, int status, gp_error *err) {
    if (stack->mapped)
        munmap(stack->mapped, (size_t)offset_of(stack, stack->slots));
    stack->mapped = NULL;
    if (stack->file && stack->lost)
        status = fail_writing(stack, stack->lost, err);
    if (stack->file && status == GP_OK)
        status = finish(stack, err);
    if (stack->file && stack->file != stack->output.file)
        fclose(stack->file);
    stack->file = NULL;
    return gp_commit_add(commit, &stack->output, stack->path, status, err);
}

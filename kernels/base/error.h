/* Errors are returned, never printed: a negative status and a message for the user. */
#ifndef GP_KERNELS_BASE_ERROR_H
#define GP_KERNELS_BASE_ERROR_H

#include <errno.h>
#include <string.h>

/* The kinds of failure. A function that passes on a failure keeps its kind. */
enum {
    GP_OK = 0,
    GP_EUSAGE = -1,  /* The parameters contradict each other or the input. */
    GP_EDATA = -2,   /* An input is damaged or unsupported, or the output cannot hold the result. */
    GP_ESYSTEM = -3, /* The system refused to open, read or write a file. */
    GP_EMEMORY = -4, /* The host or the GPU has too little memory, or may not use more. */
    GP_EDEVICE = -5, /* A GPU, or a library that it needs, is unavailable. */
    GP_EGPU = -6,    /* A GPU failed at its work. */
};

typedef struct gp_error {
    char message[1024];
} gp_error;

__attribute__((format(printf, 2, 3))) void gp_error_set(gp_error *err, const char *format, ...);

/* Puts "context: " before the message. */
__attribute__((format(printf, 2, 3))) void gp_error_prefix(gp_error *err, const char *format, ...);

/* Returns `status`. If that is a failure, puts "what name: " before its message. */
static inline int gp_error_context(gp_error *err, int status, const char *what, const char *name) {
    if (status < 0)
        gp_error_prefix(err, "%s %s", what, name);
    return status;
}

/* Sets the message and yields `status`. A macro, so that static analysis sees the failure. */
#define GP_FAIL(err, status, ...) (gp_error_set((err), __VA_ARGS__), (status))
#define GP_FAIL_MEMORY(err) GP_FAIL((err), GP_EMEMORY, "out of memory")
#define GP_FAIL_SYSTEM(err) GP_FAIL((err), GP_ESYSTEM, "%s", strerror(errno))

#endif

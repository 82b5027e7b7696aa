/* Runs commands on every variant of a device, without the formats and their libraries. Any
 * failure ends the program. */
#ifndef GP_TESTS_HARNESS_H
#define GP_TESTS_HARNESS_H

#include "kernels/backend.h"
#include "src/batch/job/job.h"

typedef struct variant {
    gp_device *device;
    char name[300];
} variant;

/* The destinations of a chain whose result is kept as it is. */
extern const gp_destination any_tensor[GP_MAX_TENSORS];

extern gp_error error;
extern char context[2048]; /* enough to repeat the case */

/* Prints those two and exits, if the status is a failure. */
void must(int status);

/* `kind` is "cpu", for each instruction set with one thread and with several, or "cuda". The last
 * has no device. Exits with 77 if there is no GPU, or with 1 under GPUPROC_REQUIRE_GPU=1, and with
 * the usage for another kind. */
variant *open_variants(const char *kind, const char *usage);

/* Prints their names. */
void close_variants(variant *variants);

/* Cuts `arguments` at its spaces, and the job points into it. */
void parse_command(gp_job *job, const char *op, char *arguments, gp_operand_reader *reader);
void free_command(gp_job *job);

uint8_t *filled(int64_t bytes, int value);

/* A device buffer of exactly these bytes, so that a sanitizer sees any access beyond them. */
gp_buffer to_device(gp_device *device, const void *host, int64_t bytes);

/* FNV-1a */
#define DIGEST_START 0xcbf29ce484222325U
void add_to_digest(uint64_t *digest, const void *data, int64_t bytes);

#endif

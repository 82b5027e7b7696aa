/* A transform file may name another, which may name a third. This finds the file that is meant. */
#ifndef GP_REGISTRATION_CHAIN_H
#define GP_REGISTRATION_CHAIN_H

#include "src/registration/field.h"

typedef struct gp_transform_file gp_transform_file;

/* Reads a file into `result`. */
typedef int gp_file_loader(void *result, const gp_transform_file *file, gp_error *err);

/* A file being read, and those that led to it. */
struct gp_transform_file {
    const char *path;
    gp_operand_reader *reader;
    gp_grid_store **store;
    gp_file_loader *load_transform; /* of any kind, into a gp_registration */
    const gp_transform_file *parent;
};

/* Loads a file that another names. */
int gp_transform_follow(gp_file_loader *load, void *result, const char *name,
                        const gp_transform_file *from, gp_error *err);

#endif

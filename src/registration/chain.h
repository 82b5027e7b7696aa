/* A transform file may name another, which may name a third. This finds the file that is meant. */
#ifndef GP_REGISTRATION_CHAIN_H
#define GP_REGISTRATION_CHAIN_H

#include "src/core/operand.h"
#include "src/registration/transform.h"

typedef struct gp_transform_file gp_transform_file;

/* A file being read, and those that led to it. */
struct gp_transform_file {
    const char *path;
    gp_operand_reader *reader;
    int (*load)(gp_transform *transform, const gp_transform_file *file,
                gp_error *err); /* of any kind */
    const gp_transform_file *parent;
};

/* Loads a file that another names. */
int gp_transform_follow(gp_transform *transform, const char *name, const gp_transform_file *from,
                        gp_error *err);

#endif

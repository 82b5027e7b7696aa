/* The subcommands, as --help, the man page and the shells' completions describe them. */
#ifndef GP_CLI_TOPICS_H
#define GP_CLI_TOPICS_H

#include "cli/cli.h"

#define GP_SUMMARY "Process images and tensors, with the same bytes on a GPU as on a CPU"
#define GP_RUN_OPERANDS "[--then OP [options]]... INPUT... -o OUTPUT"

typedef struct gp_topic {
    const char *name, *summary;
    const char *operands; /* NULL if it takes none */
    const char *const *examples;
    const gp_option *options;
    bool is_op; /* so it also takes gp_run_options and --then */
} gp_topic;

gp_topic gp_topic_of_op(const gp_op *op);
gp_topic gp_topic_of_command(const gp_command *command);

/* The operations, then the other subcommands. False after the last. */
bool gp_topic_at(int index, gp_topic *topic);

typedef struct gp_option_help {
    char term[64];  /* such as "-o, --output PATH" */
    char text[512]; /* ending with its choices */
} gp_option_help;

gp_option_help gp_option_explain(const gp_option *option);

#endif

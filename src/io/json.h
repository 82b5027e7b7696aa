/* What we add to cJSON. */
#ifndef GP_IO_JSON_H
#define GP_IO_JSON_H

#include <cJSON.h>
#include <stdbool.h>
#include <stdio.h>

/* Adds null for NULL. File names need not be UTF-8 but JSON must, so bad bytes become U+FFFD. */
void gp_json_add_text(cJSON *object, const char *key, const char *text);

/* A new object at the end of an array. */
cJSON *gp_json_append(cJSON *array);

/* Writes the item on one line and frees it. False if memory ran out. */
bool gp_json_write(FILE *file, cJSON *item);

#endif

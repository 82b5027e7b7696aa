/* An 8-bit RGB image to draw and write on. */
#ifndef GP_COMPARE_OUTPUT_CANVAS_H
#define GP_COMPARE_OUTPUT_CANVAS_H

#include <stdint.h>

enum { GP_LINE_HEIGHT = 26 };

typedef struct gp_colour {
    uint8_t rgb[3];
} gp_colour;

typedef struct gp_canvas {
    int width, height;
    gp_colour *pixels;
} gp_canvas;

/* What falls outside is lost. */
void gp_canvas_fill(gp_canvas *canvas, int x, int y, int width, int height, gp_colour colour);

/* Writes one line, with a question mark for each character that is not ASCII, and drops its start
 * if it is wider than `room`. Returns the x after it. */
int gp_canvas_write(gp_canvas *canvas, int x, int y, int room, const char *text, gp_colour colour);

#endif

#include "src/compare/output/canvas.h"

#include "kernels/base/size.h"

#include <stb_easy_font.h>
#include <string.h>

enum { ZOOM = 2, MOST_LETTERS = 200, MOST_STROKES = 16 /* in a letter */ };

/* As stb_easy_font gives a rectangle. */
typedef struct stroke {
    struct {
        float x, y, z;
        uint8_t colour[4];
    } corners[4];
} stroke;

void gp_canvas_fill(gp_canvas *canvas, int x, int y, int width, int height, gp_colour colour) {
    for (int64_t row = gp_max(y, 0); row < gp_min(y + height, canvas->height); row++) {
        for (int64_t column = gp_max(x, 0); column < gp_min(x + width, canvas->width); column++)
            canvas->pixels[row * canvas->width + column] = colour;
    }
}

int gp_canvas_write(gp_canvas *canvas, int x, int y, int room, const char *text, gp_colour colour) {
    char plain[MOST_LETTERS + 1] = "";
    text += gp_max((int64_t)strlen(text) - MOST_LETTERS, 0);
    for (char *to = plain; *text; text++) {
        if ((*text & 0xc0) != 0x80)
            *to++ = (char)(*text >= ' ' && *text <= '~' ? *text : '?');
    }
    char *shown = plain;
    while (*shown && stb_easy_font_width(shown) * ZOOM > room)
        shown++;
    stroke strokes[MOST_LETTERS * MOST_STROKES];
    const int count = stb_easy_font_print(0, 0, shown, NULL, strokes, sizeof strokes);
    for (const stroke *s = strokes; s < strokes + count; s++)
        gp_canvas_fill(canvas, x + (int)s->corners[0].x * ZOOM, y + (int)s->corners[0].y * ZOOM,
                       (int)(s->corners[2].x - s->corners[0].x) * ZOOM,
                       (int)(s->corners[2].y - s->corners[0].y) * ZOOM, colour);
    return x + stb_easy_font_width(shown) * ZOOM;
}

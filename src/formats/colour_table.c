#include "src/formats/colour_table.h"

#include "src/formats/channels.h"

int gp_colour_table_keep(const gp_source *source, const gp_colour_table *table, gp_tensor *tensor,
                         gp_error *err) {
    gp_palette_entry entries[GP_TABLE_COLOURS];
    for (int i = 0; i < table->size; i++) {
        for (int c = 0; c < GP_RGBA; c++)
            entries[i].rgba[c] = (uint16_t)(table->rgba[i][c] * (UINT16_MAX / UINT8_MAX));
    }
    return gp_blob_append(source->blobs, GP_BLOB_PALETTE, entries,
                          (size_t)table->size * sizeof *entries, tensor, err);
}

gp_colour_table gp_colour_table_of(const gp_tensor *tensor) {
    const gp_blob *blob = &tensor->metadata[GP_BLOB_PALETTE];
    const gp_palette_entry *entries = blob->data;
    if (!entries || gp_desc_length(&tensor->desc, 'c') != 1)
        return (gp_colour_table){0};
    int64_t highest = 0;
    for (int64_t i = gp_desc_count(&tensor->desc); i-- > 0;)
        highest = gp_max(highest, gp_level_load(tensor->desc.dtype, tensor->data, i));
    if (highest >= GP_TABLE_COLOURS)
        return (gp_colour_table){0};
    const int64_t given = gp_min((int64_t)(blob->size / sizeof *entries), GP_TABLE_COLOURS);
    gp_colour_table table = {.size = (int)gp_max(given, highest + 1)};
    for (int i = 0; i < table.size; i++) {
        const gp_palette_entry entry =
            i < given ? entries[i] : (gp_palette_entry){{[GP_ALPHA] = UINT16_MAX}};
        for (int c = 0; c < GP_RGBA; c++)
            table.rgba[i][c] = (uint8_t)gp_level_stretch(entry.rgba[c], UINT16_MAX, UINT8_MAX);
    }
    return table;
}

int gp_colour_table_bits(const gp_colour_table *table) {
    int bits = 1;
    while (1 << bits < table->size)
        bits++;
    return bits;
}

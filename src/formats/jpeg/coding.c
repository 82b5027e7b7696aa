#include "src/formats/jpeg/coding.h"

#include <string.h>

/* Places in the file and in its planes are 32-bit numbers. */
enum { MOST_BYTES = 1 << 30, MOST_PIXELS = 1 << 29 };

static bool copy_code(gp_huffman_code *to, const JHUFF_TBL *from, bool ac) {
    if (!from)
        return false;
    memcpy(to->counts, from->bits + 1, sizeof to->counts);
    memcpy(to->symbols, from->huffval, sizeof to->symbols);
    return gp_huffman_is_valid(to, ac);
}

static bool copy_component(gp_jpeg_scan *scan, j_decompress_ptr codec, int index) {
    const jpeg_component_info *own = &codec->comp_info[index];
    const int most_samples = index == 0 && codec->num_components == 3 ? 2 : 1;
    const JQUANT_TBL *steps = own->quant_tbl_no >= 0 && own->quant_tbl_no < NUM_QUANT_TBLS
                                  ? codec->quant_tbl_ptrs[own->quant_tbl_no]
                                  : NULL;
    bool usual = steps && own->h_samp_factor <= most_samples && own->v_samp_factor <= most_samples;
    for (int i = 0; usual && i < DCTSIZE2; i++) {
        scan->steps[index][i] = (uint8_t)steps->quantval[scan->order[i]];
        usual = steps->quantval[scan->order[i]] <=
                UINT8_MAX; /* hardware drops the high byte silently */
    }
    return usual;
}

static bool describe_scan(j_decompress_ptr codec, gp_jpeg *jpeg) {
    bool usual = !jpeg_has_multiple_scans(codec) && codec->Ss == 0 && codec->Se == DCTSIZE2 - 1 &&
                 codec->Ah == 0 && codec->Al == 0;
    for (int c = 0; usual && c < codec->num_components; c++) {
        const jpeg_component_info *own = &codec->comp_info[c];
        const int table = c > 0;
        usual = codec->cur_comp_info[c] == own && own->dc_tbl_no == table &&
                own->ac_tbl_no == table &&
                copy_code(&jpeg->scan.codes[table][0], codec->dc_huff_tbl_ptrs[table], false) &&
                copy_code(&jpeg->scan.codes[table][1], codec->ac_huff_tbl_ptrs[table], true);
    }
    if (usual)
        gp_scan_cut(&jpeg->scan, &jpeg->frame);
    return usual;
}

bool gp_jpeg_describe_coding(j_decompress_ptr codec, const gp_source *source, gp_jpeg *jpeg) {
    *jpeg = (gp_jpeg){.bytes = source->bytes,
                      .scan = {.begin = (int32_t)(codec->src->next_input_byte - source->bytes),
                               .size = (int32_t)source->size,
                               .restart = (int)codec->restart_interval},
                      .frame = {(int)codec->image_width, (int)codec->image_height,
                                codec->num_components, codec->comp_info->h_samp_factor,
                                codec->comp_info->v_samp_factor},
                      .progressive = codec->progressive_mode};
    gp_jpeg_scan_order(jpeg->scan.order);
    bool usual =
        (codec->jpeg_color_space == JCS_YCbCr || codec->jpeg_color_space == JCS_GRAYSCALE) &&
        !codec->err->num_warnings && !codec->arith_code && source->size <= MOST_BYTES &&
        (int64_t)codec->image_width * codec->image_height <= MOST_PIXELS;
    for (int c = 0; usual && c < codec->num_components; c++)
        usual = copy_component(&jpeg->scan, codec, c);
    return usual && (jpeg->progressive || describe_scan(codec, jpeg));
}

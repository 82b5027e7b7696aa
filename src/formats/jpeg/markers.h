/* The second byte of each JPEG marker that we look for, under the standard's name for it. */
#ifndef GP_FORMATS_JPEG_MARKERS_H
#define GP_FORMATS_JPEG_MARKERS_H

enum {
    TEM = 0x01,
    SOF2 = 0xc2,
    DHT = 0xc4,
    RST0 = 0xd0,
    SOI = 0xd8,
    EOI = 0xd9,
    SOS = 0xda,
    DQT = 0xdb,
    DRI = 0xdd,
    APP0 = 0xe0,
    APP15 = 0xef,
    COM = 0xfe,
};

#endif

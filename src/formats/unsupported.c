/* Files that we only recognise: to name them, and so that in a folder they fail and are not passed
 * over like a text file. */
#include "src/formats/format.h"

#include "src/formats/exif.h"

#include <tiff.h>

#define CONVERT " files are not supported; convert them to TIFF, PNG or JPEG first"

static bool has_at(const uint8_t *bytes, size_t size, size_t offset, const char *text) {
    return size >= offset + strlen(text) && memcmp(bytes + offset, text, strlen(text)) == 0;
}

/* Most are TIFFs whose first picture is only a preview. */
static bool sniff_camera_raw(const uint8_t *bytes, size_t size) {
    const gp_ifd ifd = gp_exif_directory(bytes, size);
    const bool previewed = gp_exif_value(gp_ifd_find(&ifd, TIFFTAG_SUBFILETYPE)) == 1 &&
                           gp_ifd_find(&ifd, TIFFTAG_MAKE).tag &&
                           gp_ifd_find(&ifd, TIFFTAG_SUBIFD).tag;
    return previewed || gp_ifd_find(&ifd, TIFFTAG_DNGVERSION).tag ||
           gp_exif_value(gp_ifd_find(&ifd, TIFFTAG_PHOTOMETRIC)) == PHOTOMETRIC_CFA ||
           (GP_STARTS_WITH(bytes, size, "II*\0") && has_at(bytes, size, 8, "CR\2")) ||
           GP_STARTS_WITH(bytes, size, "IIRO") || GP_STARTS_WITH(bytes, size, "IIRS") ||
           GP_STARTS_WITH(bytes, size, "MMOR") || GP_STARTS_WITH(bytes, size, "IIU\0") ||
           GP_STARTS_WITH(bytes, size, "FUJIFILMCCD-RAW") || has_at(bytes, size, 6, "HEAPCCDR") ||
           gp_has_iso_brand(bytes, size, "crx ");
}

static bool sniff_jp2(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "\0\0\0\x0cjP  ") ||
           GP_STARTS_WITH(bytes, size, "\xff\x4f\xff\x51");
}

static bool sniff_pam(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "P7\n");
}

static bool sniff_dicom(const uint8_t *bytes, size_t size) {
    return has_at(bytes, size, 128, "DICM");
}

static bool sniff_tar(const uint8_t *bytes, size_t size) {
    return has_at(bytes, size, 257, "ustar") &&
           (has_at(bytes, size, 263, "00") || has_at(bytes, size, 262, "  "));
}

static bool sniff_lfs(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "version https://git-lfs.github.com/spec/");
}

const gp_format gp_format_camera_raw = {
    "camera RAW", "dng cr2 cr3 crw nef nrw arw sr2 orf rw2 raf pef srw 3fr iiq", sniff_camera_raw,
    .refusal = "camera RAW" CONVERT};
const gp_format gp_format_jp2 = {"jp2", "jp2 j2k", sniff_jp2, .refusal = "JPEG 2000" CONVERT};
const gp_format gp_format_pam = {"pam", "pam", sniff_pam, .refusal = "PAM" CONVERT};
const gp_format gp_format_dicom = {
    "dicom", "dcm", sniff_dicom,
    .refusal = "DICOM files are not supported; convert the series to NIfTI first"};
const gp_format gp_format_tar = {"tar", "", sniff_tar,
                                 .refusal = "a tar archive is read as a folder of inputs; end its "
                                            "name with .tar, or give --in-format tar"};
const gp_format gp_format_lfs = {
    "Git LFS pointer", "", sniff_lfs,
    .refusal = "this is a Git LFS pointer, not the file that it stands for; run git lfs pull"};

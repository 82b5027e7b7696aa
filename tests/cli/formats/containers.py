"""JPEG segments, PNG chunks and WebP chunks, for files that Pillow cannot write."""

import io
import struct
import zlib

ADOBE_XMP = b"http://ns.adobe.com/xap/1.0/\0"


def encoded(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


GAIN_MAP_XMP = segment(
    0xE1, ADOBE_XMP + b'<x xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/"/>'
)


def with_segments(jpeg, *segments):
    return jpeg[:2] + b"".join(segments) + jpeg[2:]


def multi_picture(first, second, gap=b""):
    """Two JPEGs under an MPF index, whose offsets count from the file's eleventh byte."""

    def indexed(size):
        tags = struct.pack(
            ">HHI4sHHIIHHII", 0xB000, 7, 4, b"0100", 0xB001, 4, 1, 2, 0xB002, 7, 32, 50
        )
        entries = struct.pack(">3I4x3I4x", 0x30000, size, 0, 0, len(second), size + len(gap) - 10)
        body = b"MPF\0MM\0*\0\0\0\x08\0\3" + tags + bytes(4) + entries
        return with_segments(first, segment(0xE2, body))

    return indexed(len(indexed(10))) + gap + second


def png_chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def with_chunks(png, *chunks):
    """They go straight after the header."""
    return png[:33] + b"".join(chunks) + png[33:]


def png_of(width, height, depth, colour_type, rows, before=b"", after=b""):
    header = png_chunk(b"IHDR", struct.pack(">IIBB3x", width, height, depth, colour_type))
    pixels = png_chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + png_chunk(b"IEND", b"")


def riff_chunk(name, body):
    return name + struct.pack("<I", len(body)) + body + bytes(len(body) % 2)


def webp_of(*chunks):
    return riff_chunk(b"RIFF", b"WEBP" + b"".join(chunks))


def chunks_of(png):
    """Their names and data, in order. The checksums must hold."""
    chunks, at = [], 8
    while at < len(png):
        size, name = struct.unpack_from(">I4s", png, at)
        chunks.append((name.decode(), png[at + 8 : at + 8 + size]))
        assert png[at : at + 12 + size] == png_chunk(name, chunks[-1][1])
        at += 12 + size
    return chunks

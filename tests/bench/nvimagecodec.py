"""The rate of nvImageCodec's decoders when nothing else is done. Its pixels are not libjpeg's."""

import time
from pathlib import Path


def decode_rate(files: list[Path], batch: int, threads: int) -> float:
    """Files a second, from memory to RGB on the GPU, after a warm-up."""
    import torch
    from nvidia import nvimgcodec

    decoder = nvimgcodec.Decoder(max_num_cpu_threads=threads)
    contents = [file.read_bytes() for file in files]
    batches = [contents[i : i + batch] for i in range(0, len(contents) - batch + 1, batch)]
    for some in (batches[:2], batches):
        start = time.perf_counter()
        for each in some:
            assert all(image is not None for image in decoder.decode(each))
        torch.cuda.synchronize()
    return len(batches) * batch / (time.perf_counter() - start)

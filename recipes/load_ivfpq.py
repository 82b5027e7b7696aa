"""Makes a Faiss index of the folder that ivfpq.sh wrote: load_ivfpq.py index/ base.faiss"""

import sys
from pathlib import Path

import faiss
import numpy as np


def load(folder: Path) -> faiss.IndexIVFPQ:
    centroids, quantiser = (
        np.load(folder / f"{name}.npy").astype(np.float32) for name in ("centroids", "quantiser")
    )
    count, width = centroids.shape
    coarse = faiss.IndexFlatL2(width)
    coarse.add(centroids)
    index = faiss.IndexIVFPQ(coarse, width, count, len(quantiser), 8)
    faiss.copy_array_to_vector(quantiser.ravel(), index.pq.centroids)
    index.is_trained = True
    index.precompute_table()

    # Faiss takes each vector as its list's number, in as few bytes as hold any, and then its code.
    lists = np.load(folder / "lists.npy").astype("<i8")[:, None].view(np.uint8)
    codes = np.load(folder / "codes.npy").astype(np.uint8)
    rows = np.hstack([lists[:, : index.sa_code_size() - len(quantiser)], codes])
    index.add_sa_codes(rows, np.arange(len(rows)))
    return index


if __name__ == "__main__":
    faiss.write_index(load(Path(sys.argv[1])), sys.argv[2])

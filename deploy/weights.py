"""Fills a folder with the weights that teaching and rembg need, so that the box never downloads any.

Usage: weights.py OUT [FROM]. What FROM holds is copied, and the rest is downloaded.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("NUMBA_DISABLE_JIT", "1")

from huggingface_hub import hf_hub_download

from limeline.errors import InputError
from limeline.segment.rembg import load_rembg
from limeline_trainer.encoder import REPOSITORY, encoder_weights

ENCODER, U2NETP = "model.safetensors", "u2netp.onnx"


def gather(out: Path, given: Path | None) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for name in (ENCODER, U2NETP):
        if given and (given / name).is_file() and given.resolve() != out:
            shutil.copyfile(given / name, out / name)
    if not (out / ENCODER).exists():
        encoder_weights()  # downloads it, or says why it cannot
        shutil.copyfile(hf_hub_download(REPOSITORY, ENCODER, local_files_only=True), out / ENCODER)
    encoder_weights(out)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["U2NET_HOME"] = str(out) if (out / U2NETP).exists() else scratch
        load_rembg()
        for downloaded in Path(scratch).rglob(U2NETP):
            shutil.copyfile(downloaded, out / U2NETP)


def link_as_hub_cache(out: Path) -> None:
    """The layout in which huggingface_hub looks before it asks the network."""
    cache = out / "hub" / f"models--{REPOSITORY.replace('/', '--')}"
    for folder in ("refs", "snapshots/local"):
        (cache / folder).mkdir(parents=True, exist_ok=True)
    (cache / "refs/main").write_text("local")
    (link := cache / "snapshots/local" / ENCODER).unlink(missing_ok=True)
    link.symlink_to(f"../../../../{ENCODER}")


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    try:
        gather(folder, Path(sys.argv[2]) if len(sys.argv) > 2 else None)
    except InputError as error:
        cause = str(error).partition(". ")[0]
        print(f"Error: {cause}. Put {ENCODER} and {U2NETP} in a folder, and give it with --weights.", file=sys.stderr)
        sys.exit(2)
    link_as_hub_cache(folder)

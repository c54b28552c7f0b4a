"""The image as built."""

import json
import os
import subprocess
import tarfile
from pathlib import Path
from typing import IO

MAX_LAYER_BYTES = 8_000_000
MIN_OPTIONAL_CODE_BYTES = 1_800_000


def open_member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    file = archive.extractfile(name)
    assert file, name
    return file


def test_image_contains_only_the_binary() -> None:
    """The other scenarios show that it runs with a read-only root and no capabilities."""
    with tarfile.open(os.environ["IMAGE_ARCHIVE"]) as archive:
        (manifest,) = json.load(open_member(archive, "manifest.json"))
        assert json.load(open_member(archive, manifest["Config"]))["config"]["User"] == "65532:65532"
        (layer,) = manifest["Layers"]
        size = archive.getmember(layer).size
        with tarfile.open(fileobj=open_member(archive, layer)) as files:
            assert files.getnames() == ["gc-exporter"], files.getnames()
    print(f"  {size / 1e6:.2f} MB, uncompressed")
    assert size <= MAX_LAYER_BYTES


def test_image_keeps_the_code_of_optional_features_together() -> None:
    """The patterns of image.ld depend on the names of modules and crates, and on how the compiler encodes them."""
    work_directory = Path(os.environ["WORK_DIR"])
    with tarfile.open(os.environ["IMAGE_ARCHIVE"]) as archive:
        (manifest,) = json.load(open_member(archive, "manifest.json"))
        with tarfile.open(fileobj=open_member(archive, manifest["Layers"][0])) as files:
            binary = work_directory / "image-binary"
            binary.write_bytes(open_member(files, "gc-exporter").read())
    rows = subprocess.check_output(["size", "--format=sysv", binary], text=True).splitlines()
    (size,) = (int(row.split()[1]) for row in rows if row.startswith(".text.optional "))
    assert size >= MIN_OPTIONAL_CODE_BYTES, size

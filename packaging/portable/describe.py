"""Writes the bill of materials and the licences of a portable build.

usage: describe.py ARCHITECTURE STORE DIRECTORY
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]


def pins(*start: str) -> list[list[str]]:
    lines = (line.split() for line in (HERE / "pins.txt").read_text().splitlines())
    return [words[len(start) :] for words in lines if tuple(words[: len(start)]) == start]


def component(name: str, version: str, purl: str, licence: str, **more: Any) -> dict[str, Any]:
    return {
        "type": "library",
        "name": name,
        "version": version,
        "purl": purl,
        "licenses": [{"expression": licence}],
        **more,
    }


def components(architecture: str) -> list[dict[str, Any]]:
    ((suite,),) = pins("suite")
    found = [
        component(
            name,
            version,
            f"pkg:deb/debian/{name}@{quote(version, safe=':')}?arch=source&distro={suite}",
            " ".join(licence),
            hashes=[{"alg": "SHA-256", "content": checksum}],
        )
        for name, version, checksum, _, *licence in pins("library")
    ]
    compiler, version, build = next(p for p in pins("tool", architecture) if p[0][:3] == "gxx")
    purl = f"pkg:conda/{compiler}@{version}?build={build}&channel=conda-forge"
    for name in ("libgcc", "libstdc++"):
        found.append(component(name, version, purl, "GPL-3.0-or-later WITH GCC-exception-3.1"))
    return sorted(found, key=lambda one: str(one["name"]))


def bill_of_materials(architecture: str) -> dict[str, Any]:
    version = (SOURCE / "VERSION").read_text().strip()
    purl = f"pkg:generic/holdfast@{version}?arch={architecture}"
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {
            "component": component("holdfast", version, purl, "Apache-2.0", type="application")
        },
        "components": components(architecture),
    }


def copy_licences(built: Path, directory: Path) -> None:
    files = {
        name: [*(built / "libraries" / name).glob("licences/*")] for name, *_ in pins("library")
    }
    exception = next((built / "toolchain/share/licenses").rglob("RUNTIME.LIBRARY.EXCEPTION"))
    gcc = [exception, Path("/usr/share/common-licenses/GPL-3")]
    files.update({"holdfast": [SOURCE / "LICENSE"], "libgcc": gcc, "libstdc++": gcc})
    for name, texts in files.items():
        (directory / name).mkdir(parents=True)
        for text in texts:
            shutil.copyfile(text, directory / name / text.name)


def main(architecture: str, store: str, directory: str) -> None:
    bill = json.dumps(bill_of_materials(architecture), indent=2)
    Path(directory, "bill-of-materials.cdx.json").write_text(bill + "\n")
    copy_licences(Path(store, architecture), Path(directory, "licences"))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Describes the hardware and the compilers, with no path or host name."""

import json
import os
import platform
import re
import subprocess
from pathlib import Path


def output(*command: str | Path) -> str:
    """What a command prints, or nothing if it is absent or fails."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def gpu(quality: str = "name") -> str:
    return output("nvidia-smi", "--id=0", f"--query-gpu={quality}", "--format=csv,noheader")


def hardware(device: str) -> str:
    info = Path("/proc/cpuinfo").read_text()
    name = next(iter(re.findall(r"model name\s*: (.*)", info)), platform.machine())
    vectors = " with AVX-512" if " avx512f" in info else " with AVX2" if " avx2" in info else ""
    cores = f"{len(os.sched_getaffinity(0))} cores of {name}{vectors}"
    return f"{gpu()}, beside {cores}" if device == "gpu" else cores


def compiler(command: str) -> tuple[str, str] | None:
    """The family and version of a C++ compiler."""
    if not (banner := output(command, "--version")):
        return None
    return "clang++" if "clang" in banner else "g++", output(command, "-dumpfullversion", "-dumpversion")


def versions(device: str, built: Path) -> dict[str, str]:
    found: dict[str, str] = json.loads((built / "build.json").read_text())
    if device == "gpu":
        found["driver"] = gpu("driver_version")
        doctor = json.loads(output(built / "bin" / "kernsmith", "doctor", "--json") or "{}")
        if nvrtc := doctor.get("nvrtc", {}).get("version"):
            found["NVRTC"] = nvrtc
    elif host := compiler(os.environ.get("CXX", "c++")):
        found[host[0]] = host[1]
    return found

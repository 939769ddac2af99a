#!/usr/bin/env python3
"""Checks the manual's C++ blocks and links:  check_docs.py SOURCE

A block that follows `<!-- from: FILE -->` must be a run of lines of that file, which the build compiles.
Any other must compile by itself. The compiler and its flags come from CXX and CXXFLAGS.
"""
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

BLOCK = re.compile(r"(?:<!-- from: (\S+) -->\s*)?```cpp\n(.*?)```", re.DOTALL)
LINK = re.compile(r"\]\((?![a-z]+:)([^)#]*)(?:#([^)]*))?\)")


def without_layout(text: str) -> str:
    return "\n" + "".join(line.strip() + "\n" for line in text.splitlines() if line.strip())


def block_fault(source: Path, origin: str, code: str) -> str | None:
    if origin:
        return None if without_layout(code) in without_layout((source / origin).read_text()) else f"not in {origin}"
    command = [os.environ["CXX"], *shlex.split(os.environ["CXXFLAGS"]), "-std=c++20", f"-I{source}/include"]
    command += ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-x", "c++", "-"]
    result = subprocess.run(command, input=code, text=True, capture_output=True, check=False)
    return result.stderr if result.returncode else None


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def main(source: Path) -> int:
    faults = []
    blocks = 0
    for page in sorted([*source.glob("*.md"), *source.glob("docs/*.md")]):
        text = page.read_text()
        for origin, code in BLOCK.findall(text):
            blocks += 1
            if fault := block_fault(source, origin, code):
                faults.append(f"{page}: the block that begins {code.splitlines()[0]!r}: {fault}")
        for path, anchor in LINK.findall(re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                faults.append(f"{page}: a link to {path}#{anchor} leads nowhere")
    print(*faults, f"{blocks} blocks, {len(faults)} faults", sep="\n")
    return 1 if faults or not blocks else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

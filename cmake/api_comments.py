"""Checks that each public declaration and macro has a Doxygen comment, and that the names in comments exist.

It asks clang, since Debian 12's Doxygen says nothing about an enumerator that has no comment.
"""

import json
import pathlib
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

INCLUDE = pathlib.Path(__file__).resolve().parent.parent / "sdk/include"
Node = dict[str, Any]


def children(node: Node, *kinds: str) -> list[Node]:
    return [child for child in node.get("inner", []) if child.get("kind") in kinds]


def declarations(unit: Node) -> Iterator[tuple[str, Node]]:
    for node in children(unit, "FunctionDecl", "TypedefDecl", "VarDecl", "RecordDecl", "EnumDecl"):
        name = node.get("name", "")
        # The comment of a struct or an enum is also that of its typedef.
        if name.startswith("lpl_") and node["kind"] not in ("RecordDecl", "EnumDecl"):
            yield name, node
        if name.startswith("lpl_"):
            yield from ((f"{name}::{member['name']}", member) for member in children(node, "FieldDecl"))
        for enumerator in children(node, "EnumConstantDecl"):
            if enumerator["name"].startswith("LPL_"):
                yield enumerator["name"], enumerator


def words(node: Node) -> str:
    return str(node.get("text", "")) + "".join(words(child) for child in node.get("inner", []))


def has_comment(node: Node) -> bool:
    # Clang gives the heading of a group to its first member too, and that does not count.
    return any(words(comment).rpartition("@{")[2].strip() for comment in children(node, "FullComment"))


def macros(text: str) -> Iterator[tuple[str, bool]]:
    """Gives each macro but the include guard, and whether a comment comes before it or before its #if."""
    pattern = r"(\*/\n(?:#if.*\n)?)?#define (LPL_\w+)"
    commented = {name for comment, name in re.findall(pattern, text) if comment}
    for name in dict.fromkeys(name for _, name in re.findall(pattern, text)):
        if f"#ifndef {name}\n" not in text:
            yield name, name in commented


def main() -> int:
    headers = {path.relative_to(INCLUDE): path.read_text() for path in sorted(INCLUDE.rglob("*.h"))}
    clang = subprocess.run(
        ["clang-19", "-std=c11", "-fsyntax-only", "-Wdocumentation", "-Werror", "-Xclang", "-ast-dump=json",
         f"-I{INCLUDE}", "-xc", "-"],
        input="".join(f'#include "{name}"\n' for name in headers), stdout=subprocess.PIPE, text=True, check=False)
    if clang.returncode != 0:
        return 1
    found = {name: has_comment(node) for name, node in declarations(json.loads(clang.stdout))}
    found.update(macro for text in headers.values() for macro in macros(text))
    faults = [f"{name} has no Doxygen comment" for name, commented in found.items() if not commented]
    for header, text in headers.items():
        comments = "".join(re.findall(r"/\*\*.*?\*/", text, re.DOTALL))
        for name in re.findall(r"\b(?:lpl|LPL)_\w*[^\W_](?:::\w+)?\b", comments):
            if name not in found:
                faults.append(f"a comment in {header} names {name}, which does not exist")
    for fault in faults:
        print(f"sdk/include: {fault}")
    print(f"api_comments: {len(found)} declarations, {len(faults)} faults")
    return 1 if faults or not found else 0


if __name__ == "__main__":
    sys.exit(main())

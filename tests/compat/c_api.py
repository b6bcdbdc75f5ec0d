"""Reads from a folder of public headers all that a program compiled with them relies on, and compares two."""

import json
import re
import subprocess

# Where a pointer has 4 bytes, other bytes are padding. Plugins are not built there, and need the C library.
SMALL_TARGET = ["--target=armv7-linux-gnueabihf", "-ffreestanding"]
RISING_MACROS = {"LPL_PLUGIN_ABI", "LPL_HEADER_VERSION"}


def clang(include, source, *flags):
    command = ["clang-19", "-std=c11", f"-I{include}", *flags, "-xc", "-"]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def headers_in(include):
    return sorted(str(path.relative_to(include)) for path in include.rglob("*.h"))


def read_declarations(include, headers, *flags):
    """Maps each thing, such as 'member lpl_event.type', to its properties, such as its offset."""
    source = "".join(f'#include "{header}"\n' for header in headers)
    tree = clang(include, source, *flags, "-fsyntax-only", "-Xclang", "-ast-dump=json")
    unit = json.loads(tree.replace("_Bool", "bool"))  # Clang spells it in either way.
    things, sums = {}, []
    for node in unit["inner"]:
        kind, name = node["kind"], node.get("name", "")
        for child in node.get("inner", []):
            if child["kind"] == "EnumConstantDecl" and child["name"].startswith("LPL_"):
                things[f"enumerator {child['name']}"] = {"enum": name}
                sums.append((f"enumerator {child['name']}", "value", child["name"]))
            elif child["kind"] == "FieldDecl" and name.startswith("lpl_"):
                member = f"member {name}.{child['name']}"
                things[member] = {"type": child["type"]["qualType"]}
                sums.append((member, "offset", f"__builtin_offsetof(struct {name}, {child['name']})"))
                sums.append((member, "size", f"sizeof ((struct {name}*)0)->{child['name']}"))
        if not name.startswith("lpl_"):
            continue
        if kind == "FunctionDecl":
            linkage = node.get("storageClass", "extern")
            things[f"function {name}"] = {"type": node["type"]["qualType"], "linkage": linkage}
        elif kind == "TypedefDecl":
            things[f"typedef {name}"] = {"type": node["type"]["qualType"]}
        elif kind == "EnumDecl":
            sums.append((f"enum {name}", "size", f"sizeof(enum {name})"))
        elif kind == "RecordDecl" and node.get("completeDefinition"):
            sums.append((f"struct {name}", "size", f"sizeof(struct {name})"))
            sums.append((f"struct {name}", "alignment", f"_Alignof(struct {name})"))

    source += "".join(f"long long sum{index} = {text};\n" for index, (_, _, text) in enumerate(sums))
    code = clang(include, source, *flags, "-S", "-emit-llvm", "-o-")
    values = dict(re.findall(r"@sum(\d+) = .*? i64 (-?\d+)", code))
    for index, (thing, key, _) in enumerate(sums):
        things.setdefault(thing, {})[key] = int(values[str(index)])
    return things


def read_api(include):
    headers = headers_in(include)
    things = read_declarations(include, headers)
    small = read_declarations(include, [header for header in headers if "plugin" not in header], *SMALL_TARGET)
    things.update({f"{thing} (32-bit)": properties for thing, properties in small.items()})
    for header in headers:
        text = clang(include, f'#include "{header}"\n', "-E", "-P", "-dD")
        things[f"header {header}"] = {"names": set(re.findall(r"\b(?:lpl|LPL)_\w+", text))}
        for name, definition in re.findall(r"^#define (LPL_\w+)(.*)", text, re.MULTILINE):
            things[f"macro {name}"] = {"definition": definition.strip()}
    return things


def changes(old, new):
    for thing, properties in old.items():
        if thing not in new:
            yield f"{thing} is gone"
            continue
        for key, was in properties.items():
            now = new[thing][key]
            if key == "names":
                yield from (f"{thing} no longer gives {name}" for name in sorted(was - now))
            elif now != was and thing.removeprefix("macro ") not in RISING_MACROS:
                if not (key == "size" and now > was and can_grow(old, thing)):
                    yield f"{thing}: its {key} was {was}, and is {now}"


def can_grow(things, thing):
    first = things.get(re.sub(r"^struct (\w+)", r"member \1.size", thing), {})
    return thing.startswith("struct ") and first.get("offset") == 0


def wrong_growth(old, new):
    added = [thing for thing in new if thing.startswith("member ") and thing not in old]
    grown = {thing: struct for thing in added if (struct := re.sub(r"^member (\w+)\.\w+", r"struct \1", thing)) in old}
    for thing, struct in grown.items():
        if not can_grow(old, struct):
            yield f"{thing} is new in a struct that has no size, and so cannot grow"
        elif new[thing]["offset"] < old[struct]["size"] and not re.search(r"\.padding\d*\b", thing):
            yield (f"{thing} is at {new[thing]['offset']}, within the {old[struct]['size']} bytes of an older "
                   "program's struct: put it at the end, and fill any padding before it with a member called padding")
    was, now = (int(things["macro LPL_PLUGIN_ABI"]["definition"]) for things in (old, new))
    if now < was + bool(grown):
        yield f"LPL_PLUGIN_ABI must be at least {was + bool(grown)}, so that an older host refuses a newer plugin"


def breaks(old, new):
    """Each way in which a program that was compiled with the old API could fail with the new."""
    return [*changes(old, new), *wrong_growth(old, new)]

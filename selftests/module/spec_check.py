#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Compare a YNL spec with a uapi header, and print each difference.

usage: spec_check.py KERNEL_SOURCE SPEC HEADER

The kernel's own parser validates and numbers the spec, and the C compiler
evaluates the header. Each side becomes a set of facts, and the two must be equal.
"""

import re
import subprocess
import sys
import tempfile
from typing import Any

Facts = dict[str, str]

SCALARS = {"u8": 1, "u16": 2, "u32": 4, "u64": 8, "s64": 8}
PROLOGUE = """
#include <stddef.h>
#include <stdio.h>
#define NUMBER(x) printf("%s=%llu\\n", #x, (unsigned long long)(x));
#define STRING(x) printf("%s=%s\\n", #x, x);
#define SIZE(s) printf("struct %s=%zu bytes\\n", #s, sizeof(struct s));
#define MEMBER(s, m) printf("%s.%s=%s of %zu at %zu\\n", #s, #m, \\
    _Generic(((struct s *)0)->m, __u8: "u8", __u16: "u16", __u32: "u32", __u64: "u64", \\
             __s64: "s64", default: "binary"), sizeof(((struct s *)0)->m), offsetof(struct s, m));
"""


def c_name(name: str) -> str:
    return name.replace("-", "_")


def constant(name: str) -> str:
    return c_name(name).upper()


def definition_facts(name: str, definition: Any) -> Facts:
    facts = {}
    if definition["type"] == "const":
        facts[constant(f"ktext-{name}")] = str(definition["value"])
    elif definition["type"] == "struct":
        offset = 0
        for member in definition.members:
            size = SCALARS.get(member.type) or member.len
            facts[c_name(f"ktext-{name}.{member.name}")] = f"{member.type} of {size} at {offset}"
            offset += size
        facts[c_name(f"struct ktext-{name}")] = f"{offset} bytes"
    else:
        prefix = definition.get("name-prefix", f"ktext-{name}-")
        for entry in definition.entries.values():
            facts[constant(prefix + entry.name)] = str(entry.user_value())
    return facts


def numbering_facts(prefix: str, values: dict[str, int]) -> Facts:
    facts = {constant(prefix + name): str(value) for name, value in values.items()}
    facts[constant(prefix + "max")] = str(max(values.values()))
    return facts


def attribute_type(family: Any, attr: Any) -> str:
    """Word an attribute's type as the header's comments do."""
    words = attr["type"]
    if "nested-attributes" in attr:
        nested = family.attr_sets[attr["nested-attributes"]]
        words += f" of {constant(nested.yaml['name-prefix'])}*"
    if "enum" in attr:
        enum = family.consts[attr["enum"]]
        if enum.type == "flags":
            words += f", {constant(enum['name-prefix'])}*"
        else:
            words += c_name(f", enum ktext-{enum.name}")
    return words + (", repeated" if attr.is_multi else "")


def spec_facts(family: Any) -> Facts:
    facts = {"KTEXT_FAMILY_NAME": family.name, "KTEXT_FAMILY_VERSION": str(family["version"])}
    facts |= {constant(f"ktext-mcgrp-{name}"): name for name in family.mcast_groups}
    facts |= numbering_facts("ktext-cmd-", {op.name: op.rsp_value for op in family.msgs.values()})
    for name, definition in family.consts.items():
        facts |= definition_facts(name, definition)
    for attrs in family.attr_sets.values():
        prefix = attrs.yaml["name-prefix"]
        facts |= numbering_facts(prefix, {name: attr.value for name, attr in attrs.items()})
        for name, attr in attrs.items():
            facts[f"type of {constant(prefix + name)}"] = attribute_type(family, attr)
    return facts


def undefined_attributes(family: Any) -> list[str]:
    """Neither the schema nor the parser looks at the names that an operation lists."""
    problems = []
    for op in family.msgs.values():
        for message in [op["event"]] if "event" in op else op["do"].values():
            problems += [f"{op.name}: no such attribute: {name}" for name in message["attributes"]
                         if name not in family.attr_sets[op["attribute-set"]]]
    return problems


def header_statements(code: str) -> list[str]:
    """C statements that print each constant and struct layout of a header without comments."""
    statements = []
    for name, value in re.findall(r"^#define (KTEXT_\w+)\s+(\S)", code, re.M):
        statements.append(f"STRING({name})" if value == '"' else f"NUMBER({name})")
    for body in re.findall(r"\benum\b[\w\s]*\{(.*?)\}", code, re.S):
        names = re.findall(r"(?:^|,)\s*(\w+)", body)
        statements += [f"NUMBER({name})" for name in names if not name.startswith("__")]
    for name, body in re.findall(r"\bstruct (\w+) \{(.*?)\}", code, re.S):
        statements.append(f"SIZE({name})")
        # A spec cannot describe a flexible array, so this leaves those out.
        statements += [f"MEMBER({name}, {m})" for m in re.findall(r"(\w+)(?:\[\w+\])?;", body)]
    return statements


def header_facts(path: str) -> Facts:
    with open(path, encoding="utf-8") as header:
        text = header.read()
    statements = header_statements(re.sub(r"/\*.*?\*/", "", text, flags=re.S))
    source = text + PROLOGUE + "int main(void)\n{\n" + "\n".join(statements) + "\n}\n"
    with tempfile.TemporaryDirectory() as tmp:
        subprocess.run(["cc", "-xc", "-o", f"{tmp}/facts", "-"], input=source, text=True,
                       check=True)
        lines = subprocess.check_output(f"{tmp}/facts", text=True).splitlines()
    facts = dict(line.split("=", 1) for line in lines)
    for name, words in re.findall(
            r"^\t(KTEXT_A_\w+)[^,\n]*, /\* "
            r"(\w+(?: of \w+\*)?(?:, enum \w+|, KTEXT_\w+\*)?(?:, repeated)?)", text, re.M):
        facts[f"type of {name}"] = words
    return facts


def main(source: str, spec: str, header: str) -> int:
    sys.path.insert(0, f"{source}/tools/net/ynl")
    from lib import SpecFamily

    family = SpecFamily(spec, f"{source}/Documentation/netlink/genetlink-legacy.yaml")
    ours, theirs = spec_facts(family), header_facts(header)
    problems = undefined_attributes(family)
    for name in sorted(ours.keys() | theirs.keys()):
        if ours.get(name) != theirs.get(name):
            problems.append(f"{name}: the spec has {ours.get(name, 'nothing')}, "
                            f"the header has {theirs.get(name, 'nothing')}")
    print("\n".join(problems) or f"{len(ours)} facts agree")
    return bool(problems)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    sys.exit(main(*sys.argv[1:]))

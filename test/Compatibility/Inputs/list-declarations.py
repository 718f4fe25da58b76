"""Prints C++ that compiles only while the public declarations of a release still stand.

    list-declarations.py INCLUDE_FOLDER COMPILER [FLAG...]

INCLUDE_FOLDER is that of an installed release. The checks of a header come straight after
its #include, and before any header that builds on it, so a declaration cannot move up
unnoticed. Templates are left out. client/declarations.cpp defines the macros.
"""
import json
import pathlib
import re
import subprocess
import sys


def read_namespaces(folder, compiler):
    """Yields (header, node) for each `namespace kopt` block, in the order they are parsed."""
    source = "".join(f'#include "{header.relative_to(folder)}"\n'
                     for header in sorted(folder.rglob("*.h")))
    text = subprocess.run(
        [*compiler, "-std=c++20", f"-I{folder}", "-fsyntax-only", "-Xclang", "-ast-dump=json",
         "-Xclang", "-ast-dump-filter=kopt", "-xc++", "-"],
        input=source, stdout=subprocess.PIPE, text=True, check=True).stdout
    for document in re.split(r"(?m)^(?=\{)", text)[1:]:
        node = json.loads(document)
        if node["kind"] == "NamespaceDecl":
            yield str(pathlib.Path(node["loc"]["file"]).relative_to(folder)), node


def public_members(node):
    is_public = node.get("tagUsed") != "class"
    for member in node.get("inner", []):
        if member["kind"] == "AccessSpecDecl":
            is_public = member["access"] == "public"
        elif is_public and "name" in member and not (
                member.get("isImplicit") or member.get("explicitlyDeleted")):
            yield member


def return_type(signature):
    depth = 0
    for position, letter in enumerate(signature):
        depth += (letter == "<") - (letter == ">")
        if letter == "(" and depth == 0:
            return signature[:position].strip()


def check_calls(node, owner, type_of):
    """Calls a function with all of its arguments, and with only those that have no default."""
    parameters = [each for each in node.get("inner", []) if each["kind"] == "ParmVarDecl"]
    if node["kind"] == "CXXConstructorDecl":
        callee = owner
    elif node["kind"] == "FunctionDecl":
        callee = node["name"]
    elif node.get("storageClass") == "static":
        callee = f"{owner}::{node['name']}"
    else:
        constness = "const " if re.search(r"\) const\b[^)]*$", type_of(node)) else ""
        callee = f"a<{constness}{owner} &>().{node['name']}"
    for count in sorted({len(parameters), sum("init" not in each for each in parameters)}):
        call = f"{callee}({', '.join(f'a<{type_of(each)}>()' for each in parameters[:count])})"
        if node["kind"] == "CXXConstructorDecl" or node["name"] == "operator<=>":
            yield f"COMPILES({call})"
        else:
            yield f"HAS_TYPE({call}, {return_type(type_of(node))})"


def check_scope(node, owner=""):
    prefix = f"{owner}::" if owner else ""
    members = list(public_members(node))
    nested = [each["name"] for each in members
              if owner and each["kind"] in ("CXXRecordDecl", "EnumDecl", "TypeAliasDecl")]

    def type_of(member):
        return re.sub(r"(?<![:\w])\w+", lambda word: prefix * (word[0] in nested) + word[0],
                      member["type"]["qualType"])

    for member in members:
        kind, name = member["kind"], prefix + member["name"]
        if kind == "NamespaceDecl":
            yield from [f"namespace {name} {{", *check_scope(member), "}"]
        elif kind == "CXXRecordDecl" and member.get("completeDefinition"):
            yield from check_scope(member, name)
        elif kind == "EnumDecl":
            yield from (f"COMPILES({name}::{each['name']})" for each in public_members(member))
        elif kind in ("FieldDecl", "VarDecl"):
            yield f"HAS_TYPE({name}, {type_of(member)})"
        elif kind == "TypeAliasDecl":
            yield f"HAS_TYPE(a<{name} &>(), {type_of(member)} &)"
        elif kind in ("FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXConversionDecl"):
            if "previousDecl" not in member:
                yield from check_calls(member, owner, type_of)

    # A field that is added before others breaks initialisation by position.
    fields = [each for each in members if each["kind"] == "FieldDecl"]
    if fields and node["definitionData"].get("isAggregate") and not node.get("bases"):
        yield f"COMPILES({owner}{{{', '.join(f'a<{type_of(each)}>()' for each in fields)}}})"


def check_generated(namespace):
    """Of what TableGen writes, only the names that PipeOps.td chose are ours to keep."""
    for scope in public_members(namespace):
        for node in public_members(scope):
            name = f"{scope['name']}::{node['name']}"
            members = [each["name"] for each in public_members(node)]
            if node["kind"] == "EnumDecl":
                yield from (f"COMPILES({name}::{each})" for each in members)
            elif node["kind"] == "CXXRecordDecl" and name.endswith("Op") and members:
                yield f"COMPILES({name}::getOperationName())"
                yield from (f"COMPILES(a<{name}>().{each}())" for each in members
                            if each.startswith("get")
                            and {each + "Mutable", each + "Attr"} & set(members))
            elif node["kind"] == "CXXRecordDecl" and name.endswith("Dialect"):
                yield f"COMPILES({name}::getDialectNamespace())"


def main():
    checks, generated = {}, []
    for header, node in read_namespaces(pathlib.Path(sys.argv[1]).resolve(), sys.argv[2:]):
        if header.endswith(".inc"):
            generated += check_generated(node)
        else:
            checks.setdefault(header, []).extend([*generated, *check_scope(node)])
            generated = []
    print("// Written by list-declarations.py from the release's headers. Do not edit.")
    for header, lines in checks.items():
        print(f'\n#include "{header}"', "namespace kopt {", *lines, "}", sep="\n")


main()

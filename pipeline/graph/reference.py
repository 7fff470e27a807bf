"""Describes operators from their source, for `gazepipe ops`, the reference page and the schema."""

import ast
import dataclasses
import inspect
import json
import textwrap
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ..codec import adapter_for
from .catalog import find_operator
from .signature import Signature, signature_of, type_name


@dataclass(frozen=True)
class Entry:
    name: str
    summary: str
    signature: Signature
    parameters: dict[str, dict[str, Any]]  # JSON Schemas
    definitions: dict[str, Any]  # that those refer to

    @classmethod
    def of(cls, name: str) -> "Entry":
        kind = find_operator(name, ".")
        signature = signature_of(kind)
        fields = [field for field in dataclasses.fields(kind) if field.name in signature.parameters]  # type: ignore[arg-type]
        parameters, notes = {}, _field_notes(kind)
        definitions: dict[str, Any] = {}
        for field in fields:
            adapter = adapter_for(signature.parameters[field.name])
            whole = adapter.json_schema()
            definitions |= whole.get("$defs", {})
            parameters[field.name] = whole["prefixItems"][0] | {"description": notes.get(field.name, "")}
            if field.default is not dataclasses.MISSING:
                parameters[field.name]["default"] = adapter.dump_python((field.default,), mode="json", warnings=False)[
                    0
                ]
        return cls(name, " ".join((inspect.getdoc(kind) or "").split()), signature, parameters, definitions)

    @property
    def ports(self) -> str:
        inputs = [
            f"{name}: {' | '.join(map(type_name, port.types))}{'' if port.required else ' (optional)'}"
            for name, port in self.signature.inputs.items()
        ]
        if port := self.signature.any_input:
            inputs.append(f"any names: {' | '.join(map(type_name, port.types))}")
        return f"({', '.join(inputs)}) -> {type_name(self.signature.output)}"

    def rows(self) -> list[tuple[str, str, str, str]]:
        """Returns each parameter's name, type, default and meaning."""
        return [
            (
                name,
                _kind(schema),
                json.dumps(schema["default"]) if "default" in schema else "required",
                schema["description"],
            )
            for name, schema in self.parameters.items()
        ]


def as_text(entry: Entry) -> str:
    lines = [entry.summary, *(f"- {name}: {kind} = {default}. {note}" for name, kind, default, note in entry.rows())]
    wrapped = (textwrap.fill(line, 100, initial_indent="    ", subsequent_indent="      ") for line in lines)
    return "\n".join([f"{entry.name}{entry.ports}", *wrapped])


def as_markdown(entries: list[Entry]) -> str:
    origin = "`gazepipe ops --markdown` writes this page from the source."
    lines = ["# Operators", "", f"{origin} [messages.md](messages.md) describes the ports' types."]
    for entry in entries:
        lines += ["", f"## {entry.name}", "", f"`{entry.ports}`", "", entry.summary]
        if entry.parameters:
            lines += ["", "| Parameter | Type | Default | Meaning |", "|---|---|---|---|"]
            lines += [f"| `{name}` | {kind} | `{default}` | {note} |" for name, kind, default, note in entry.rows()]
    return "\n".join(lines)


def _kind(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_kind(choice) for choice in schema["anyOf"] if choice.get("type") != "null")
    if "enum" in schema:
        return " or ".join(map(str, schema["enum"]))
    return str(schema.get("format") or schema.get("type") or schema.get("$ref", "any").rpartition("/")[2])


def _field_notes(kind: type) -> dict[str, str]:
    """Returns the string that follows each field in the source."""
    notes = {}
    for parent in reversed(kind.__mro__):
        if dataclasses.is_dataclass(parent):
            body = ast.parse(textwrap.dedent(inspect.getsource(parent))).body[0].body  # type: ignore[attr-defined]
            for pair in pairwise(body):
                match pair:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(note))):
                        notes[name] = " ".join(note.split())
    return notes

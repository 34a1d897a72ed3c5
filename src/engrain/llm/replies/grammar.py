"""GBNF grammars, which hold a small model to the shape of reply that was asked for."""

import json
from typing import Any

_RULES = r"""
line ::= [^ \t\r\n|`] [^\r\n]{0,200} "\n"
plain ::= ([A-Za-z0-9(] | "-" [0-9]) ([^:#\r\n] | ":" [^ \t\r\n]){0,400} "\n"
number ::= [0-9]{1,3} "\n"
"""
_MOST_LINES = 6
_MOST_ITEMS = 8


def yaml_grammar(schema: dict[str, Any]) -> str:
    """Block YAML for a JSON schema of objects, lists, strings and whole numbers.

    A text is a plain scalar with nothing in it that needs quoting, or a block. Lengths are bounded,
    since small models ramble: by `maxItems`, and by a keyword of our own, `maxLines`.
    """

    def mapping(node: dict[str, Any], first_indent: str, indent: str) -> str:
        return " ".join(
            f"{_literal((indent if i else first_indent) + key + ':')} {value(child, indent)}"
            for i, (key, child) in enumerate(node["properties"].items())
        )

    def value(node: dict[str, Any], indent: str) -> str:
        inner = indent + "  "
        if node["type"] == "integer":
            return '" " number'
        if node["type"] == "string":
            lines = node.get("maxLines", _MOST_LINES)
            block = rf'| " |\n" ({_literal(inner)} line){{1,{lines}}}' if lines > 1 else ""
            return f'(" " plain {block})'
        element = node["items"]
        if "$ref" in element:
            item = mapping(schema["$defs"][element["$ref"].rpartition("/")[2]], "- ", inner)
        elif element["type"] == "integer":
            item = '"- " number'
        else:
            item = '"- " plain'
        fewest, most = node.get("minItems", 1), node.get("maxItems", _MOST_ITEMS)
        return rf'"\n" ({_literal(indent)} {item}){{{fewest},{most}}}'

    return rf'root ::= "```yaml\n" {mapping(schema, "", "")} "```"' + _RULES


def _literal(text: str) -> str:
    return json.dumps(text)


def prose(most_lines: int) -> str:
    """A rule's part for some lines of thought, in which no block opens."""
    return rf'([^`\n] [^\n]* "\n" "\n"?){{1,{most_lines}}} ' if most_lines else ""

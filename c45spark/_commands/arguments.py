"""From flags and a config file to checked options."""

import argparse
import csv
import json
import tomllib
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import unquote

from .._errors import InputError, suggestion
from .._ml.checked_params import snake
from .._version import __version__
from .options import COMMANDS, Option, Options

_DESCRIPTION = "Quinlan's C4.5 decision tree, and its relatives, on Spark."
# Each pair names one thing in two ways, so a flag for either overrides both keys of a config file.
_ALTERNATIVES = (
    ("input", "table"),
    ("output", "output_table"),
    ("validation_input", "validation_table"),
)
_ENCODED = "--percent-encoded"
_KNOWN = {key: option for command in COMMANDS.values() for key, option in command.options.items()}


def parse(arguments: list[str]) -> tuple[str, Options]:
    """The command and its options. Flags win over the config file."""
    if _ENCODED in arguments:
        arguments = [unquote(argument) for argument in arguments if argument != _ENCODED]
    namespace, unknown = _parser().parse_known_args(arguments)
    flags = vars(namespace)
    name, path = flags.pop("command"), flags.pop("config", None)
    command = COMMANDS[name]
    if unknown:
        # Only the flag is named: its value may be a password.
        word = unknown[0].partition("=")[0]
        known = [flag_of(key) for key in command.options]
        raise InputError(f"{name} does not know the argument {word}.{suggestion(word, known)}")
    configured = _config(path) if path else {}
    options = {key: value for key, value in configured.items() if key in command.options}
    for pair in _ALTERNATIVES:
        if flags.keys() & pair:
            options = {key: value for key, value in options.items() if key not in pair}
    for key, given in flags.items():
        value = _checked(key, _from_flag(key, given), flag_of(key))
        if _KNOWN[key].check.shape is tuple:  # Pairs add to those of the config file.
            value = options.get(key, {}) | value
        options[key] = value
    if path:
        options["config"] = path
    for key in command.required:
        if options.get(key, "") == "":
            raise InputError(f"{name} needs {flag_of(key)}: {_KNOWN[key].help}.")
    return name, options


def flag_of(key: str) -> str:
    return _flags(key, _KNOWN[key])[0]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See {self.prog} --help.")


def _flags(key: str, option: Option) -> list[str]:
    return list(option.flags) or [f"--{key.replace('_', '-')}"]


def _parser() -> _Parser:
    parser = _Parser("c45spark", description=_DESCRIPTION)
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        own = commands.add_parser(
            name,
            help=command.help,
            description=command.help,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
            add_help=False,
            usage="%(prog)s [options]",
        )
        usual = own.add_argument_group("what most runs need")
        others = own.add_argument_group("other options" if command.usual else "options")
        others.add_argument("-h", "--help", action="help", help="show this help")
        others.add_argument("--config", metavar="FILE", help="a TOML file of options; flags win")
        others.add_argument(
            _ENCODED, action="store_true", help="all arguments are escaped as in a URL"
        )
        for key in dict.fromkeys([*command.usual, *command.options]):
            option, group = command.options[key], usual if key in command.usual else others
            flags = _flags(key, option)
            shapes: dict[type, dict[str, Any]] = {
                bool: {"nargs": "?", "const": "true", "metavar": "true|false"},
                list: {"nargs": "+", "action": "extend", "metavar": "A,B"},
                tuple: {"action": "append", "metavar": "KEY=VALUE"},
            }
            group.add_argument(
                *flags,
                dest=key,
                help=option.help,
                **shapes.get(option.check.shape, {"metavar": "VALUE"}),
            )
            if option.check.shape is bool:
                own.add_argument(
                    f"--no-{flags[0][2:]}",
                    dest=key,
                    action="store_const",
                    const="false",
                    help=argparse.SUPPRESS,
                )
    return parser


def _from_flag(key: str, given: Any) -> Any:
    """The value that the text spells. If it spells none, the check will say what was expected."""
    shape = _KNOWN[key].check.shape
    if shape is list:
        return [name.strip() for names in csv.reader(given) for name in names]
    if shape is tuple:
        if not all("=" in pair for pair in given):
            raise InputError(f"{flag_of(key)} takes KEY=VALUE.")
        return dict(pair.split("=", 1) for pair in given)
    try:
        if shape in (int, float):
            return shape(given)
        return given if shape is str else json.loads(given.lower() if shape is bool else given)
    except ValueError:
        return given


def _checked(key: str, value: Any, spelled: str) -> Any:
    check = _KNOWN[key].check
    try:
        return check.convert(value)
    except (TypeError, ValueError):
        shown = "" if check.shape is tuple else f", not {value!r}"
        raise InputError(f"{spelled} must be {check.expected}{shown}.") from None


def _config(path: str) -> Options:
    try:
        content = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the config file {path}: {error}") from None
    params = content.pop("params") if isinstance(content.get("params"), dict) else {}
    options = {}
    for spelled, value in [*content.items(), *params.items()]:
        key = "label" if spelled == "label_col" else spelled
        if key == "missing" and isinstance(value, str):
            value = [value]
        if key not in _KNOWN:
            hint = suggestion(snake(key), [*_KNOWN, "params"])
            raise InputError(f"{path} has the unknown key {spelled}.{hint}")
        if key in options:
            raise InputError(f"{path} sets {key} twice. Remove one.")
        options[key] = _checked(key, value, f"{spelled} in {path}")
        if _KNOWN[key].check.shape is tuple:
            options[key] = _flattened(options[key])
    return options


def _flattened(table: dict[str, Any]) -> dict[str, str]:
    """TOML reads spark.driver.memory as nested tables."""
    flat: dict[str, str] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": text for inner, text in _flattened(value).items()}
        else:
            flat[key] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat

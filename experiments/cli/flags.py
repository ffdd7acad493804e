"""The library's messages name Python's arguments. Name the options that stand for them."""

import re
import shlex
from collections.abc import Iterable


def with_flags(message: str, arguments: Iterable[str] = ("min_visits",)) -> str:
    """`arguments` are those whose option has the same name."""
    message = re.sub(
        rf"`({'|'.join(arguments)})`", lambda m: f"--{m[1].replace('_', '-')}", message
    )
    message = re.sub(
        r"""columns=\{'(\w+)': (['"])(.*?)\2\}""",
        lambda m: f"--column {shlex.quote(f'{m[1]}={m[3]}')}",
        message,
    )
    message = re.sub(r"^at_least\b", "--at-least", message)
    message = re.sub(r"\bdecimal=(?='[.,]')", "--decimal ", message)
    message = message.replace("`gs.RelativeGain()`", "--relative-gain")
    return re.sub(r"`?strict=False`?", "--lenient", message)

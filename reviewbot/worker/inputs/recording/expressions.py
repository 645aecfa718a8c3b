"""Follows the ops of a test, so that a result which it computes in place of a reference function can be written out."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from reviewbot.worker.inputs.recording.spelling import Unspeakable
from reviewbot.worker.libraries import LIBRARIES

_MOST_FOLLOWED = 5000
_LONGEST = 1000
_BY_CHANCE = re.compile(r"rand|empty|dropout|normal$|bernoulli|multinomial")


@dataclass(frozen=True)
class _Made:
    """A tensor, and the op that gave it."""

    tensor: Any
    version: int
    op: Any
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]
    item: str


class FollowedOps:
    def __init__(self) -> None:
        self._made: dict[int, _Made] = {}

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        torch, note = LIBRARIES["torch"].module, self._note

        class Following(torch.overrides.TorchFunctionMode):  # type: ignore[misc, name-defined]
            def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
                result = func(*args, **kwargs or {})
                note(result, func, args, kwargs or {})
                return result

        with Following():
            yield

    def _note(self, result: Any, op: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        parts = enumerate(result) if isinstance(result, tuple) else [(None, result)]
        for index, part in parts if len(self._made) < _MOST_FOLLOWED else ():
            if LIBRARIES["torch"].owns(part) and id(part) not in self._made and not part.is_inference():
                item = "" if index is None else f"[{index}]"
                self._made[id(part)] = _Made(part, part._version, op, arguments, keywords, item)

    def source(self, value: Any, known: Callable[[Any], str]) -> str:
        """`known` gives the source of any other value, and of the tensors at which the expression ends."""
        if type(value) in (tuple, list):
            return f"({''.join(f'{self.source(each, known)}, ' for each in value)})"
        torch, made = LIBRARIES["torch"].module, self._made.get(id(value))
        with contextlib.suppress(*[Unspeakable] * bool(made)):
            return known(value)
        assert made
        name = torch.overrides.resolve_name(made.op)
        # One that was written to since is no longer what its op gave, and one without a tensor may be random.
        if not name or value._version != made.version or not any(map(_holds_a_tensor, made.arguments)):
            raise Unspeakable(value)
        first, *rest = (self.source(each, known) for each in made.arguments)
        rest += [f"{key}={self.source(each, known)}" for key, each in made.keywords.items()]
        if method := name.removeprefix("torch.Tensor.") * name.startswith("torch.Tensor."):
            text = f"{first}.{method.removesuffix('.__get__')}" + f"({', '.join(rest)})" * ("__get__" not in method)
        else:
            text = f"{name}({', '.join([first, *rest])})"
        if len(text) > _LONGEST or _BY_CHANCE.search(name):
            raise Unspeakable(value)
        return text + made.item


def _holds_a_tensor(value: Any) -> bool:
    return any(map(LIBRARIES["torch"].owns, value if type(value) in (tuple, list) else [value]))

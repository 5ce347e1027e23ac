"""The objects that a task's world is made and read by. Most come from the user."""

import inspect
import pickle
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from planshape.errors import InputError
from planshape.options import check_choice
from planshape.tasks.shipping import Call, Parcel
from planshape.tasks.user_modules import UserModules
from planshape.user_code import blame

GeneratorStates = Sequence[tuple[Any, object]]
"""Random generators, each with a state."""

_TRUSTED = ("planshape.", "gymnasium.envs.toy_text.")


@dataclass
class WorldCode:
    """`maker` is a world or an env, or makes one from `parameters`."""

    maker: Any
    modules: UserModules
    parameters: dict[str, Any]
    labeller: Any = None
    state: Any = None
    success: Any = None
    registrations: Mapping[str, Any] = field(default_factory=dict)
    """The entries of Gymnasium's registry that `maker` uses, which a worker may lack."""
    generators: GeneratorStates = ()
    """Each random generator that the code holds, and the state to start a run with."""
    _unused: Parcel | None = None
    """The code as it was before its first env ran."""
    _is_taken: bool = False

    @property
    def functions(self) -> list[Any]:
        return [self.labeller, self.state, self.success]

    @property
    def is_users(self) -> bool:
        """Whether any part comes from outside planshape and Gymnasium's toy-text envs."""
        parts = [part for part in (self.maker, *self.functions) if not isinstance(part, str | None)]
        homes = [str(getattr(part, "__module__", "")) for part in parts]
        return is_env(self.maker) or not all(home.startswith(_TRUSTED) for home in homes)

    def make(self, **more: Any) -> Any:
        """The world or env. `more` are further parameters."""
        maker, parameters = self.maker, self.parameters | more
        name = getattr(maker, "__name__", type(maker).__name__)
        if not isinstance(maker, type) and _is_made(maker):
            if parameters:
                raise InputError(f"this {name} is already made, so it takes no parameters")
            return maker
        _check_parameters(maker, name, parameters)
        registry = sys.modules["gymnasium"].registry if self.registrations else {}
        try:
            with self.modules.active(), overriding(registry, self.registrations):
                made = maker(**parameters)
        except (Exception, SystemExit) as error:
            raise blame(f"{name}()", error) from error
        if not _is_made(made):
            cause = "; if it has the old gym API, convert it" if hasattr(made, "step") else ""
            raise InputError(
                f"{name}() gave {made!r:.80}, which is neither a Gymnasium env "
                f"nor a world, as it has no `outcomes`{cause}"
            )
        return made

    def take(self) -> "WorldCode":
        """Code for one env alone: this the first time, and then copies of it as it was that time.

        An env or a labeller may keep a memory in a closure, a global or a class. If envs shared
        it, evaluation would disturb training, and each run would depend on those before it.
        """
        if not self.is_users:
            return self
        try:
            self._unused = self._unused or self._packed()
            if self._is_taken:
                copy: WorldCode = self._unused.unpack()
                return copy
        except Exception as error:
            message = f"your code cannot be copied ({error}), so its envs share its variables"
            warnings.warn(message, stacklevel=1)
        self._is_taken = True
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            parcel = self._unused or self._packed()
            if parcel.unpicklable:
                raise pickle.PicklingError(f"{parcel.unpicklable[0]!r:.80} cannot be pickled")
            parcel.unpack()  # Fail here, where the caller can still do the run itself.
        except Exception as error:
            raise InputError(f"the task cannot be sent to a worker: {error}") from error
        return _received, (parcel,)

    def _packed(self) -> Parcel:
        late = self.modules.late  # Functions carry all else that they need of their modules.
        fields = vars(self) | {"modules": UserModules(self.modules.path, dict(late), late)}
        return Parcel(Call(WorldCode, *fields.values()))


def _received(parcel: Parcel) -> WorldCode:
    return replace(parcel.unpack(), _unused=parcel)  # type: ignore[no-any-return]


def is_env(thing: object) -> bool:
    """Gymnasium is not imported for this, so that a plain world starts without it."""
    gymnasium = sys.modules.get("gymnasium")
    return gymnasium is not None and isinstance(thing, gymnasium.Env)


@contextmanager
def overriding(table: dict[str, Any], entries: Mapping[str, Any]) -> Iterator[None]:
    """Context in which `table` has these entries. Those that they replace return afterwards."""
    replaced = {name: table[name] for name in entries if name in table}
    table.update(entries)
    try:
        yield
    finally:
        table.update(replaced)


def _is_made(thing: object) -> bool:
    return is_env(thing) or hasattr(thing, "outcomes")


def _check_parameters(maker: Any, name: str, parameters: dict[str, Any]) -> None:
    if not callable(maker):
        raise InputError(f"{maker!r:.80} is not a world, an env, or a function that makes one")
    try:
        signature = inspect.signature(maker)
        signature.bind(**parameters)
    except ValueError:
        return  # Compiled code may have no signature to read.
    except TypeError as error:
        known = signature.parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in known.values())
        for given in () if takes_any else parameters:
            check_choice(f"{name} parameter", given, known)
        raise InputError(f"{name} cannot be made: {error}") from error

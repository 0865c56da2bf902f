"""Running several models in one command, where one's failure does not hold up the others."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..schemas.config import SettingsLike, load_settings
from ..schemas.errors import DeliveryError, FairdriftError, InputError, safe_message
from ..schemas.frames import Tables, plain
from ..schemas.layers import without_bases
from ..schemas.settings import Export, Settings
from .alert.delivery import tell_failures
from .present.passage import first_few
from .stages import Published
from .state.store import Store
from .system.caching import cached_property


class Result:
    """The models that were published, and what failed."""

    def __init__(self) -> None:
        self.published: list[Published] = []
        self.failures: list[Exception] = []
        # The models that were asked for, by name, or by file where that cannot be read.
        self.asked: list[str] = []
        self._untold: list[tuple[Settings, str]] = []

    @property
    def is_fleet(self) -> bool:
        return len(self.asked) > 1

    @property
    def unpublished(self) -> list[str]:
        return list((Counter(self.asked) - Counter(model.settings.name for model in self.published)).elements())

    @cached_property
    def tables(self) -> dict[str, Tables]:
        """Each published model's tables, by its name."""
        return {model.settings.name: plain(model.tables) for model in self.published}

    @contextmanager
    def noting(self, *concerned: Settings, kind: type[FairdriftError] | None = None) -> Iterator[None]:
        """Record a failure, as `kind` if that is given, and go on. `tell_failures` tells the models' receivers."""
        try:
            yield
        except Exception as error:
            why = safe_message(error)
            self._untold += [(settings, why) for settings in concerned]
            failure = kind(why) if kind and isinstance(error, FairdriftError) else error
            if self.is_fleet and concerned and isinstance(failure, FairdriftError | OSError):
                same_kind = type(failure) if isinstance(failure, FairdriftError) else FairdriftError
                failure = same_kind(f"{first_few([settings.name for settings in concerned])}: {why}")
            self.failures.append(failure)

    def tell_failures(self) -> None:
        untold, self._untold = self._untold, []
        tell_failures("the run failed", untold)

    def raise_failures(self) -> None:
        for failure in self.failures:
            if not isinstance(failure, FairdriftError | OSError):
                raise failure
        message = "\n".join(map(safe_message, self.failures))
        if any(isinstance(failure, InputError) for failure in self.failures):
            raise InputError(message)
        if any(not isinstance(failure, DeliveryError) for failure in self.failures):
            raise FairdriftError(message)
        if self.failures:
            raise DeliveryError(message)


def load_models(configs: Sequence[SettingsLike], result: Result) -> list[Settings]:
    """The settings that can be read, in the order given."""
    models: dict[tuple[Path, str], Settings] = {}
    for config in without_bases(configs):
        result.asked.append(str(config) if isinstance(config, str | Path) else "(settings)")
        with result.noting():
            settings = load_settings(config)
            if models.setdefault((_output_of(settings), settings.name), settings) is not settings:
                raise InputError(
                    f'Two of the settings files have `name = "{settings.name}"` and one output. Rename one.'
                )
            result.asked[-1] = settings.name
    return list(models.values())


def by_output(configs: Sequence[SettingsLike], result: Result) -> dict[Path, list[Settings]]:
    """The models that share each output folder, which are published together in one swap."""
    outputs: dict[Path, list[Settings]] = {}
    for settings in load_models(configs, result):
        outputs.setdefault(_output_of(settings), []).append(settings)
    return {folder: sorted(models, key=lambda one: Store(one).lock_order) for folder, models in outputs.items()}


def _output_of(settings: Settings) -> Path:
    return Path(settings.output.path).resolve()


def tell_prefect_failed(configs: Sequence[SettingsLike], what: str, error: BaseException) -> None:
    """Tell the receivers of each model whose settings can be read. Prefect's own words can hold a server's address."""
    why = str(error) if isinstance(error, FairdriftError) else f"Prefect failed with {type(error).__name__}."
    advice = "`fairdrift run --direct` runs without Prefect."
    tell_failures(what, [(settings, f"{why} {advice}") for settings in load_models(configs, Result())])


def exports_of(published: Sequence[Published]) -> list[tuple[Export, Settings]]:
    """Each distinct export of each output, which holds all its models, with a model that asks for it."""
    asking = {
        (_output_of(model.settings), target): model.settings for model in published for target in model.settings.export
    }
    return [(target, settings) for (_, target), settings in asking.items()]

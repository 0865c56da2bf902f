"""Running several models in one command, where one's failure does not hold up the others."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from ..schemas.config import SettingsLike, load_settings
from ..schemas.errors import DeliveryError, FairdriftError, InputError, safe_message
from ..schemas.frames import Tables, plain
from ..schemas.settings import Export, Settings
from .alert.delivery import tell_failure
from .stages import Published
from .state.store import Store


class Result:
    """The models that were published, and what failed."""

    def __init__(self) -> None:
        self.published: list[Published] = []
        self.failures: list[Exception] = []

    @cached_property
    def tables(self) -> dict[str, Tables]:
        """Each published model's tables, by its name."""
        return {model.settings.name: plain(model.tables) for model in self.published}

    @contextmanager
    def noting(self, *concerned: Settings, kind: type[FairdriftError] | None = None) -> Iterator[None]:
        """Record a failure, as `kind` if that is given. Tell the receivers of the models concerned, and go on."""
        try:
            yield
        except Exception as error:
            self.failures.append(kind(str(error)) if kind and isinstance(error, FairdriftError) else error)
            for settings in concerned:
                tell_failure(settings, "the run failed", safe_message(error))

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


def by_output(configs: Sequence[SettingsLike], result: Result) -> dict[Path, list[Settings]]:
    """The models that share each output folder, which are published together in one swap."""
    outputs: dict[Path, list[Settings]] = {}
    for config in configs:
        with result.noting():
            settings = load_settings(config)
            models = outputs.setdefault(Path(settings.output.path).resolve(), [])
            if any(other.name == settings.name for other in models):
                raise InputError(
                    f'Two of the settings files have `name = "{settings.name}"` and one output. Rename one.'
                )
            models.append(settings)
    # They are locked in this order, so that two commands cannot each wait for the other.
    return {folder: sorted(models, key=lambda settings: Store(settings).folder) for folder, models in outputs.items()}


def tell_prefect_failed(configs: Sequence[SettingsLike], what: str, error: BaseException) -> None:
    """Tell the receivers of each model whose settings can be read. Prefect's own words can hold a server's address."""
    why = str(error) if isinstance(error, FairdriftError) else f"Prefect failed with {type(error).__name__}."
    for config in configs:
        with suppress(FairdriftError):
            tell_failure(load_settings(config), what, f"{why} `fairdrift run --direct` runs without Prefect.")


def exports_of(published: Sequence[Published]) -> dict[Export, Settings]:
    """Each distinct export of one output, which holds all its models, with a model that asks for it."""
    return {target: model.settings for model in published for target in model.settings.export}

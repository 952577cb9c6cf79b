"""The UDFs and variants that a process has loaded."""

import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from etl.engines.udfs.loader import UdfLoader
from etl.engines.udfs.meters import Meters
from etl.engines.udfs.variants import Variant
from etl.project.python.udf_index import Definition, UdfIndex
from etl.store.files import Place
from etl.store.store import Store

if TYPE_CHECKING:
    from etl.engines.udfs.processes import UdfWorkers
    from etl.engines.udfs.types import Function


class Registry:
    """The registry imports late, since Arrow is slow to import and most checks call no UDF."""

    def __init__(self, udfs: UdfIndex, loader: UdfLoader, store: Store, processes: int) -> None:
        self.meters = Meters()
        self._udfs = udfs
        self._loader = loader
        self._store = store
        self._processes = processes
        self._workers: UdfWorkers | None = None
        self._loaded: dict[str, Function] = {}
        self._lock = threading.RLock()

    def get(self, name: str) -> "Function":
        with self._lock:
            if name not in self._loaded:
                is_udf = name in self._udfs.functions
                self._loaded[name] = self._udf(name) if is_udf else self._variant(Variant.named(name))
            return self._loaded[name]

    def may_offload(self, udf: str) -> bool:
        """Tell whether a UDF's rows may be sent to worker processes."""
        definition = self._udfs.functions[udf]
        if (
            definition.gpu or definition.cost
        ):  # one copy of a model for each device, and one count of the calls
            return False
        if definition.offload is not None:
            return definition.offload
        # One that varies may count or draw numbers, which each process would do afresh.
        return definition.is_pure and not self.get(udf).signature.result.is_batch

    def may_move(self, name: str) -> bool:
        """Tell whether a part that calls this UDF or variant may be made in a worker process."""
        return all(
            self.may_offload(one.name.lower()) or (one.tree.is_library and one.is_pure and not one.gpu)
            for one in self.definitions(name)
        )

    def variant(self, name: str) -> Variant:
        return Variant((name,)) if name in self._udfs.functions else Variant.named(name)

    def definitions(self, *names: str) -> list[Definition]:
        return [self._udfs.functions[udf] for name in names for udf in self.variant(name).udfs]

    def interrupt(self) -> None:
        if self._workers:
            self._workers.interrupt()

    def close(self) -> None:
        if self._workers:
            self._workers.close()

    def _udf(self, name: str) -> "Function":
        from etl.engines.udfs.calls import Udf

        return Udf(self._udfs.functions[name], self._loader, self._store.local_folder, self.meters)

    def _variant(self, variant: Variant) -> "Function":
        if variant.salt is not None:
            from etl.engines.udfs.memory import Remembering

            (name,) = variant.udfs
            path = Path(
                str(self._store.memory_folder(name)), f"{self._udfs.functions[name].fingerprint}.sqlite"
            )
            return Remembering(self.get(variant._replace(salt=None).name), path, variant.salt)
        here = Variant(variant.udfs, variant.places)
        if variant.expected_rows and self._processes == 1:  # this is a worker already
            return self.get(here.name)
        if variant.expected_rows:
            from etl.engines.pool import Pool
            from etl.engines.udfs.processes import Offloading, UdfWorkers

            if not self._workers:
                store, notes_reads = self._store, bool(self._loader.store)
                set_up = partial(_set_up_worker, self._udfs.folders, store.root, store.scratch, notes_reads)
                self._workers = UdfWorkers(self._processes, self._udfs, Pool(set_up, self.meters))
            return Offloading(self.get(here.name), variant, self._workers)
        from etl.engines.udfs.bundles import Bundle

        return Bundle(list(map(self.get, variant.udfs)), variant.places)


def _set_up_worker(
    folders: tuple[Path, ...], root: Place, scratch: Path, notes_reads: bool
) -> tuple[Callable[[str], "Function"], Meters]:
    store = Store(root, scratch)
    loader = UdfLoader(lambda message: None, store if notes_reads else None)
    registry = Registry(UdfIndex(*folders), loader, store, 1)
    return registry.get, registry.meters

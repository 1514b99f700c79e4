"""Getting runs done: from the store where they are there, or else here, on many cores, or on a cluster."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from joblib import Parallel, delayed, parallel_config

from cvxreg import fitting
from cvxreg.data.dataset import Dataset
from cvxreg.errors import InputError
from cvxreg.numerics.threads import allowed, team
from cvxreg.progress import announce, listening
from cvxreg.studies.planning import Candidate
from cvxreg.studies.runs import Task, failed, perform
from cvxreg.studies.splits import Fold
from cvxreg.studies.store import Record, Store, key

Pair = tuple[Candidate, Fold]
_ROWS_FOR_THREADS = 1000  # in a run: they pay off from about a millisecond
_ROWS_FOR_PROCESSES = 20_000  # in all the runs: each process must first import the solvers


@contextmanager
def cluster(address: str | None) -> Iterator[bool]:
    """Send joblib's work to the Dask scheduler at this address, if one is given."""
    if address is None:
        yield False
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. Install it with: python -m pip install "dask[distributed]"'
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler at {address}: {error}") from None
    with client, parallel_config(backend="dask"):
        yield True


def _numbered(
    number: int, data: Dataset, task: Task, parallel: bool, stop: Any = None
) -> tuple[int, list[Record]]:
    def watch(message: str) -> None:
        if stop is not None and stop.is_set():  # Ctrl-C reaches only the main thread
            raise CancelledError

    with listening(watch):
        return number, perform(data, task, parallel)


@dataclass
class Scheduler:
    data: Dataset
    store: Store
    jobs: int | None
    remote: bool
    records: dict[Pair, Record] = field(default_factory=dict)
    reused: int = 0

    def _key(self, candidate: Candidate, fold: Fold) -> bytes:
        return key(self.data.digest, fold.key, candidate.key)

    def run(self, candidates: Iterable[Candidate], folds: list[Fold]) -> None:
        """Each chain's runs go in order, so that one starts from the last, whichever of them were stored."""
        paths, chains = defaultdict[str, list[Candidate]](list), defaultdict[str, list[Candidate]](list)
        total = len(self.records)
        for candidate in candidates:
            total += len(folds)
            for fold in folds:
                if self.store.keys and (record := self.store.get(self._key(candidate, fold))):
                    self.records[candidate, fold] = record
                    self.reused += 1
            if fitting.on_one_path(candidate.model, candidate.settings):
                paths[candidate.identity(without=candidate.model.path)].append(candidate)
            else:  # a named solver's time is its own only from a cold start
                warm = candidate.settings.solver == "auto"
                chains[candidate.identity(without=candidate.model.chain if warm else "")].append(candidate)
        for chain in chains.values():
            chain.sort(key=lambda candidate: getattr(candidate.model, candidate.model.chain, 0))
        # A path is solved whole even if part is stored, so that its answers never depend on what was.
        tasks = [
            Task(path, fold)
            for path in paths.values()
            for fold in folds
            if any((candidate, fold) not in self.records for candidate in path)
        ]
        for link in range(max(map(len, chains.values()), default=1)):
            for chain in (chain for chain in chains.values() if link < len(chain)):
                for fold in (fold for fold in folds if (chain[link], fold) not in self.records):
                    tasks.append(
                        Task([chain[link]], fold, self.records[chain[link - 1], fold] if link else None)
                    )
            for task, records in self._perform(tasks):
                fresh = [
                    (candidate, record)
                    for candidate, record in zip(task.candidates, records, strict=True)
                    if self.records.setdefault((candidate, task.fold), record) is record
                ]
                # A failure may have been the machine's, so it is tried again next time.
                self.store.put(
                    (self._key(candidate, task.fold), record)
                    for candidate, record in fresh
                    if record.row["certified"]
                )
                announce(f"{len(self.records):,} of {total:,} runs done")
            tasks = []

    def _perform(self, tasks: list[Task]) -> Iterator[tuple[Task, list[Record]]]:
        native = all(task.candidates[0].settings.solver in ("auto", "native") for task in tasks)
        rows = len(self.data.y)
        worthwhile = rows >= _ROWS_FOR_THREADS if native else len(tasks) * rows >= _ROWS_FOR_PROCESSES
        jobs = min(self.jobs or (allowed() if worthwhile else 1), len(tasks))
        if jobs <= 1 and not self.remote:
            yield from ((task, _numbered(0, self.data, task, False)[1]) for task in tasks)
            return
        waiting, stop = dict(enumerate(tasks)), threading.Event()
        with ExitStack() as stack:
            options: dict[str, Any] = {"n_jobs": -1 if self.remote else jobs, "batch_size": 1}
            if threaded := native and not self.remote:  # our solvers release the GIL
                options["backend"] = "threading"
                stack.enter_context(team())  # so that each run keeps to its own thread
                stack.callback(stop.set)

            def finished(numbers: list[int]) -> Iterator[tuple[Task, list[Record]]]:
                calls = [
                    delayed(_numbered)(k, self.data, tasks[k], True, stop if threaded else None)
                    for k in numbers
                ]
                for number, records in Parallel(return_as="generator_unordered", **options)(calls):
                    yield waiting.pop(number), records

            crashes: tuple[type[Exception], ...] = (BrokenExecutor,)
            if self.remote:
                from distributed import KilledWorker

                crashes += (KilledWorker,)
            try:
                yield from finished(list(waiting))
            except crashes:  # go on one by one, to find the run that killed its worker
                for number in list(waiting):
                    try:
                        yield from finished([number])
                    except crashes:
                        yield tasks[number], failed(tasks[number], "Its process died, perhaps out of memory.")

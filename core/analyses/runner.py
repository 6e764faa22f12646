"""Running an analysis over a selection: progress, cancelling, all cores and resuming, for every analysis."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from gazekin import __version__
from gazekin.core.analyses.declaration import Analysis, parameters_of
from gazekin.core.analyses.result import Figure, Result
from gazekin.core.analyses.selection import Part, Selection
from gazekin.core.analyses.steps import KeptSteps, Outcome, files_named, take_step
from gazekin.core.errors import GazekinError, MissingData
from gazekin.core.progress import Progress, portion, silent
from gazekin.core.store.digest import inputs_of
from gazekin.core.store.memo import reading

P = TypeVar("P")

_STEPS_SHARE = 0.8
_WORTH_PROCESSES_S = 6.0  # work left, above which starting processes pays for itself


def run_analysis(
    analysis: Analysis[P, Any],
    selection: Selection,
    parameters: P | None = None,
    *,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Result:
    """A damaged session is named in the result, and the rest finish. With none finished, that is the error.

    Without an `executor`, steps start in this process, and move to one process a core if they prove slow.
    """
    parameters, named = _with_whole_paths(analysis.parameters() if parameters is None else parameters)
    files = files_named(vars(parameters), named)
    tick = selection.sessions[0].study.memo.tick if selection.sessions else 0
    with reading() as chosen_by:
        parts = selection.parts()
    study = parts[0].session.study
    usable_only = len(parts) > 1 and not selection.include_unusable
    kept = KeptSteps(study, analysis.name, parameters, files, usable_only)
    outcomes = {part: outcome for part in parts if (outcome := kept.find(part))}
    step = partial(take_step, analysis, parameters=parameters, usable_only=usable_only)
    waiting = [part for part in parts if part not in outcomes]
    stage = portion(progress, _STEPS_SHARE * len(outcomes) / len(parts), _STEPS_SHARE)
    with closing(_outcomes(step, waiting, executor, stage)) as finishing:
        for part, outcome in finishing:
            outcomes[part] = outcome
            if len(parts) > 1 and not outcome.failed:
                kept.keep(part, outcome)

    left_out = {part.session.name: outcomes[part].left_out for part in parts if outcomes[part].left_out}
    failed = {part.session.name: outcomes[part].failed for part in parts if outcomes[part].failed}
    done = [
        (part, outcomes[part].value)
        for part in parts
        if not (outcomes[part].left_out or outcomes[part].failed)
    ]
    if not done:
        kept.drop()
        reasons = failed or left_out
        counts = Counter(reasons.values())
        name, reason = max(reasons.items(), key=lambda pair: counts[pair[1]])
        others = f" The other {len(parts) - 1} cannot be used either." if len(parts) > 1 else ""
        raise (GazekinError if failed else MissingData)(f"{name}: {reason}{others}")
    progress(_STEPS_SHARE, "Combining")
    with reading() as scopes:
        simulated = any(part.session.simulated for part, _ in done)
        items = list(analysis.combine(done, parameters, portion(progress, _STEPS_SHARE, 1)))
        names = [part.session.name for part in parts]
    kept.drop()
    inputs = {entry for outcome in outcomes.values() for entry in outcome.inputs}
    inputs |= {*files, *inputs_of(study, (scopes | chosen_by) - {entry[:3] for entry in inputs}, tick)}
    return Result(
        analysis=analysis.name,
        title=analysis.title,
        parameters=asdict(parameters),
        sessions=names,
        selection={key: value for key, value in vars(selection).items() if key != "sessions"},
        items=[replace(item, simulated=simulated) if isinstance(item, Figure) else item for item in items],
        version=__version__,
        created=time.time(),
        simulated=simulated,
        left_out=left_out,
        failed=failed,
        inputs=sorted(inputs, key=str),
    )


def _with_whole_paths(parameters: Any) -> tuple[Any, list[str]]:
    """So that they hold in any working folder, with the names of the parameters that are paths."""
    named = [item.name for item in parameters_of(type(parameters)) if item.picks in ("file", "folder")]
    given = {
        name: Path(path).expanduser().absolute() for name in named if (path := getattr(parameters, name))
    }
    return replace(parameters, **{name: str(path) for name, path in given.items()}), named


def _outcomes(
    step: Any, parts: list[Part], executor: Executor | None, progress: Progress
) -> Generator[tuple[Part, Outcome]]:
    if executor is not None:
        yield from _spread(step, parts, executor, progress)
        return
    started = 0.0
    for done, part in enumerate(parts):
        left = len(parts) - done
        if done > 1 and left > 1 and (time.monotonic() - started) / (done - 1) * left > _WORTH_PROCESSES_S:
            with process_pool() as pool:
                yield from _spread(step, parts[done:], pool, portion(progress, done / len(parts), 1))
            return
        stage = portion(progress, done / len(parts), (done + 1) / len(parts))
        stage(0, part.session.name)
        yield part, step(part, progress=stage)
        started = started or time.monotonic()  # the first step also paid for importing libraries


@contextmanager
def process_pool(workers: int | None = None) -> Iterator[Executor]:
    """One process a core. loky's do not import the user's script again, so it needs no `__main__` guard."""
    import loky

    pool = loky.ProcessPoolExecutor(
        workers or loky.cpu_count(), env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    )
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _spread(
    step: Any, parts: list[Part], executor: Executor, progress: Progress
) -> Iterator[tuple[Part, Outcome]]:
    """A pool that breaks does not say on which session. Then the rest go one at a time, until one breaks it."""
    left = dict.fromkeys(parts)
    with suppress(BrokenExecutor), closing(_finishing(step, parts, executor, progress)) as finishing:
        for part, outcome in finishing:
            del left[part]
            yield part, outcome
    while left:
        with process_pool(1) as pool:
            try:
                for part in list(left):
                    del left[part]
                    stage = portion(progress, 1 - (len(left) + 1) / len(parts), 1 - len(left) / len(parts))
                    yield from _finishing(step, [part], pool, stage)
            except BrokenExecutor:
                yield part, Outcome(failed="Its process died, perhaps for want of memory.")


def _finishing(
    step: Any, parts: list[Part], executor: Executor, progress: Progress
) -> Generator[tuple[Part, Outcome]]:
    pending = {executor.submit(step, part): part for part in parts}
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    for future in pending:
        future.add_done_callback(finished.put)
    try:
        while pending:
            progress(1 - len(pending) / len(parts), f"{len(pending)} sessions to go")
            try:
                future = finished.get(timeout=0.2)
            except Empty:
                continue
            error = future.exception()
            if error is None or isinstance(error, BrokenExecutor | KeyboardInterrupt):
                yield pending.pop(future), future.result()
            else:  # steps catch their own, so this is a cluster's: a worker died, or cannot see the study
                yield pending.pop(future), Outcome(failed=f"Its worker failed: {error}")
    finally:
        for future in pending:
            future.cancel()

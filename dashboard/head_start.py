"""Compile the first page's kernels while the server and the browser start.

Numba compiles one function at a time in a process. So a second process takes the controller's
kernel, which is the largest, and leaves it in Numba's cache. If that fails, the page compiles it.
Imports are late, since the second process should start before the server's own imports.
"""

import gc
import subprocess
import sys
from contextlib import suppress

_compilers: list[subprocess.Popen[bytes]] = []


def start_compiler() -> None:
    # With -P, no file in the user's working directory can pass for a module.
    command = [sys.executable, "-P", "-m", __name__]
    with suppress(OSError):
        _compilers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))


def is_compiling() -> bool:
    return any(compiler.poll() is None for compiler in _compilers)


def wait_for_compiler() -> None:
    for compiler in _compilers:
        compiler.wait()


def load_other_kernels() -> None:
    """The sample, and the kernels that prepare, score and draw it."""
    import numpy as np

    from core.scaling.curves import check_curves
    from core.scaling.kernel.layout import ACTION
    from core.scaling.replay import Replay
    from core.scaling.scores import score
    from dashboard.caches import timeline_of
    from sample_data.company import load_workspace

    service = load_workspace().service
    assert service.workload
    policy, world = service.current, service.world
    timeline = timeline_of(service.workload, world.hold_s)
    program, no_actions = policy.controller.assemble(policy, timeline, world), np.zeros(1, ACTION)
    scores = score(no_actions, timeline, policy.max, None, 0, timeline.length_s)
    check_curves(Replay(policy, timeline, world, program, no_actions, scores), 0, 0, 1)


def _compile_controller() -> None:
    import numpy as np

    from core.formats.policies import read_policy
    from core.scaling.policy import PolicySource
    from core.scaling.replay import history_of
    from core.scaling.series import Series
    from core.scaling.timeline import prepare
    from core.scaling.world import Signal, Workload, World
    from sample_data import FILES

    content = (FILES / "storefront.nomad").read_bytes()
    policy = read_policy(PolicySource(file_name="storefront.nomad", content=content))
    series = Series(name="load", times=np.arange(2), values=np.ones(2))
    timeline = prepare(Workload(signals=(Signal(series=series, kind="total"),)))
    history_of(policy, policy.controller.assemble(policy, timeline, World()), timeline)


if __name__ == "__main__":
    gc.disable()  # Compiling makes many objects, and this process is about to end.
    _compile_controller()

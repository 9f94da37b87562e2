"""The limits on memory that are really in force, and a numba cache that cannot be trusted."""

import os
import subprocess
import sys

import psutil
import pytest

from rmm._support import memory

MB = 10**6


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Write a made-up tree of cgroups, and have it read in place of the system's."""
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return write


def test_a_limit_on_the_job_above_the_step(cgroups):
    cgroups(
        {
            "own": "0::/slurm/job/step",
            "slurm/job/step/memory.max": "max",
            "slurm/job/memory.max": 100 * MB,
            "slurm/job/memory.current": 70 * MB,
            "slurm/job/memory.stat": f"anon 1\nactive_file {5 * MB}\ninactive_file {15 * MB}",
            "slurm/memory.max": 900 * MB,
        }
    )
    assert memory.available_bytes() == 50 * MB
    with pytest.raises(MemoryError, match=r"A job needs about 0\.20 GB"):
        memory.require_memory(200 * MB, "A job", "")


def test_cgroups_of_version_1_in_a_container(cgroups):
    cgroups(
        {
            "own": "5:cpu:/other\n4:memory:/docker/hidden",
            "memory/memory.limit_in_bytes": 100 * MB,
            "memory/memory.usage_in_bytes": 70 * MB,
            "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {10 * MB}",
        }
    )
    assert memory.available_bytes() == 40 * MB


def test_without_cgroups_it_is_what_the_system_has_free(cgroups, monkeypatch):
    free = psutil.virtual_memory()._replace(available=7 * MB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: free)
    assert memory.available_bytes() == 7 * MB


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="needs enforced limits")
@pytest.mark.parametrize(("limit", "used"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_ulimit(limit, used):
    code = f"""
import resource, psutil
from rmm._support.memory import available_bytes
cap = psutil.Process().memory_info().{used} + 10**8
resource.setrlimit(resource.{limit}, (cap, cap))
print(available_bytes())
"""
    assert 90 * MB < float(python(code)) <= 101 * MB


KERNELS = """
import numpy as np
from rmm._support.jit import kernel

@kernel
def bump(a):
    a[0] += 1

@kernel
def bump_twice(a):
    bump(a)
    bump(a)

a = np.zeros(1)
bump_twice(a)
print("total", a[0])
"""


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def block(path):
    """A folder in its place stops even root, whom permissions do not."""
    path.unlink()
    path.mkdir()


def test_a_damaged_cache_is_compiled_again(tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DEBUG_CACHE": "1"}

    def run():
        log = python(f"import sys; sys.path.append({str(tmp_path)!r}); import kernels", env=env)
        assert log.endswith("total 2.0\n")
        return log

    run()
    for pattern, damage in [("*.nbi", truncate), ("*.nbc", truncate), ("*.nbi", block)]:
        (path,) = (tmp_path / "cache").rglob(pattern)
        damage(path)
        assert "data loaded" not in run()
        assert ("data loaded" in run()) == (damage is truncate)

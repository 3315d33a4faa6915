"""The cache of compiled kernels on disk, which processes share and may damage."""

import os
import shutil
import signal

import pytest

from fresh import finish, run_fresh, start_fresh

PROGRAM = """
x, host = lf.asarray(np.arange(50)), np.arange(50)
for formula in (lambda x: x * 3, lambda x: x - x[::-1], lambda x: (x ^ 5).sum()):
    assert formula(x).tolist() == formula(host).tolist()
print(lf.stats()["kernels_compiled"])
"""
KERNELS = 3


@pytest.fixture(scope="module", autouse=True)
def compiling_at_first_use():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LAZYFIRE_COMPILE", "always")
        yield


def compilations(folder, before=""):
    (count,) = run_fresh(before + PROGRAM, cache_dir=folder)
    return int(count)


@pytest.fixture(scope="module")
def filled_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled") / "new" / "cache"
    assert compilations(folder) == KERNELS
    return folder


@pytest.fixture
def cache(filled_cache, tmp_path):
    return shutil.copytree(filled_cache, tmp_path / "cache")


def contents(folder):
    return {entry.name: entry.read_bytes() for entry in folder.iterdir()}


def test_a_second_process_compiles_nothing(cache):
    assert compilations(cache) == 0


def test_truncated_altered_and_misplaced_entries_are_replaced(cache):
    first, second, third = cache.iterdir()
    good = first.read_bytes()
    first.write_bytes(good[: len(good) // 2])
    second.write_bytes(good)
    altered = bytearray(third.read_bytes())
    altered[len(altered) // 2] ^= 1
    third.write_bytes(altered)
    assert compilations(cache) == KERNELS
    assert compilations(cache) == 0


@pytest.mark.cpu_only
def test_entries_that_are_no_plain_private_files_are_not_read(cache, filled_cache):
    shared, link, pipe = cache.iterdir()
    shared.chmod(0o666)
    link.unlink()
    link.symlink_to(filled_cache / link.name)
    pipe.unlink()
    os.mkfifo(pipe)
    assert compilations(cache) == KERNELS
    assert compilations(cache) == 0


@pytest.mark.cpu_only
@pytest.mark.parametrize("mode", [0o777, 0o1777, 0o770], ids=oct)
def test_a_folder_that_others_can_write_is_neither_read_nor_written(cache, mode):
    next(cache.iterdir()).unlink()
    cache.chmod(mode)
    before = contents(cache)
    assert compilations(cache) == KERNELS
    assert contents(cache) == before


@pytest.mark.cpu_only
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_another_users_folder_is_not_read(cache):
    os.chown(cache, 1, -1)
    assert compilations(cache) == KERNELS


@pytest.mark.cpu_only
def test_an_impossible_folder_costs_only_the_compilations(tmp_path):
    (tmp_path / "file").touch()
    assert compilations(tmp_path / "file" / "cache") == KERNELS


def file_size_limit(size):
    return f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))\n"


@pytest.mark.cpu_only
def test_writes_that_fall_short_leave_nothing(tmp_path):
    assert compilations(tmp_path, file_size_limit(100)) == KERNELS
    assert contents(tmp_path) == {}


@pytest.mark.cpu_only
def test_processes_share_a_cold_cache_while_one_is_killed_writing(tmp_path):
    wait_for_the_others = "print(flush=True); input()\n"
    # The signal comes in the middle of the process's first write to a file.
    die_writing = file_size_limit(0) + (
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "float(lf.arange(9.0).prod())\n"
    )
    starts = [wait_for_the_others + die_writing, *[wait_for_the_others] * 3]
    victim, *others = everyone = [start_fresh(x + PROGRAM, cache_dir=tmp_path) for x in starts]
    for process in everyone:
        process.stdout.readline()
    for process in everyone:
        print(file=process.stdin, flush=True)
    victim.communicate()
    assert victim.returncode == -signal.SIGXFSZ
    assert sum(int(*finish(process)) for process in others) >= KERNELS
    assert sorted(map(bool, contents(tmp_path).values())) == [False, *[True] * KERNELS]
    assert compilations(tmp_path, "assert lf.arange(9.0).prod() == 0\n") == 1


@pytest.mark.cpu_only
def test_a_full_cache_drops_its_oldest_entries_and_nothing_else(tmp_path):
    for age, name in enumerate(["new.kernel", "old.kernel", "older.kernel", "notes.txt"], start=1):
        with open(tmp_path / name, "wb") as file:
            file.truncate(100 << 20)
        os.utime(tmp_path / name, (0, 1000 - age))
    # One compilation in 256 looks at the folder's size.
    source = f"""
    import random, soak
    chance = random.Random(0)
    while os.path.exists({str(tmp_path / "older.kernel")!r}):
        soak.run_one(chance)
    """
    run_fresh(source, cache_dir=tmp_path)
    large = {entry.name for entry in tmp_path.iterdir() if entry.stat().st_size > 1 << 20}
    assert large == {"new.kernel", "notes.txt"}

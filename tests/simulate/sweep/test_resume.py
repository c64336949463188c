"""Real processes, killed for real."""

import signal
import sys
import time

import numpy as np
import pytest
from sweeps import assert_same, drawn_study, start, study_file

from faultsweep import InputError
from faultsweep.simulate import simulate
from faultsweep.simulate.sweep import plan

CONDITIONS = 25_000
CASES = 6 * CONDITIONS
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """The study, its database, and how long the sweep takes."""
    folder = tmp_path_factory.mktemp("unbroken")
    simulate(study_file(folder, 1), folder / "warm.h5")
    started = time.perf_counter()
    simulate(study := study_file(folder, CONDITIONS), folder / "db.h5", workers=1).close()
    return study, folder / "db.h5", time.perf_counter() - started


def wait_for_a_block(process, folder):
    while not any(journal.stat().st_size for journal in folder.glob("*.partial-*/*.journal")):
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)


def resume(study, output, **options):
    """Returns the cases that were found already done."""
    seen = []
    simulate(study, output, progress=lambda done, _: seen.append(done), **options).close()
    return seen[0]


def interrupt(study, output, **options):
    """Returns the cases that were said to be done."""

    def stop(done, _):
        if done > CASES / 3:
            raise KeyboardInterrupt(done)

    with pytest.raises(KeyboardInterrupt) as stopped:
        simulate(study, output, workers=1, progress=stop, **options)
    return stopped.value.args[0]


def test_killed_at_twenty_random_moments(unbroken, tmp_path):
    study, expected, seconds = unbroken
    rng, kept = np.random.default_rng(0), []
    while len(kept) < 20:
        output = tmp_path / f"{len(kept)}" / "db.h5"
        with start("simulate", study, "-o", output, "--workers", 1 + len(kept) % 2) as process:
            while not any(output.parent.glob("*.partial-*")) and process.poll() is None:
                time.sleep(0.002)
            time.sleep(rng.uniform(0, 1.2 * seconds))
            process.kill()
        if output.exists():  # too late
            assert_same(output, expected)
            output.unlink()
            seconds *= 0.8
            continue
        assert process.returncode != 2
        kept.append(resume(study, output))
        assert_same(output, expected)
        assert list(output.parent.iterdir()) == [output]
    assert len(set(kept)) > 2


@posix
def test_ctrl_c_keeps_the_old_file_until_the_new_one_is_whole(unbroken, tmp_path):
    (study, expected, _), output = unbroken, tmp_path / "db.h5"
    output.write_text("old")
    listen = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with start("simulate", study, "-o", output, "--force", "--workers", 1, **listen) as process:
        wait_for_a_block(process, tmp_path)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, output.read_text()) == (130, "old")
    assert resume(study, output, force=True) > 0
    assert_same(output, expected)


@posix
def test_a_full_disk(unbroken, tmp_path):
    import resource

    (study, expected, _), output = unbroken, tmp_path / "db.h5"
    room = expected.stat().st_size * 2 // 3
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
    with start("simulate", study, "-o", output, **limit) as process:
        assert "the same command carries on" in process.communicate()[1]
    assert (process.returncode, output.exists()) == (2, False)
    assert 0 < resume(study, output) < CASES
    assert_same(output, expected)


@posix
def test_a_second_run_at_one_output_is_refused_and_harms_nothing(unbroken, tmp_path):
    (study, expected, _), output = unbroken, tmp_path / "db.h5"
    with start("simulate", study, "-o", output, "--workers", 1) as process:
        wait_for_a_block(process, tmp_path)
        process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(InputError, match="another run"):
                simulate(study_file(tmp_path, 1), output, force=True)
        finally:
            process.send_signal(signal.SIGCONT)
        process.communicate()
    assert_same(output, expected)


def test_a_block_that_the_disk_lost_is_solved_again(unbroken, tmp_path):
    (study, expected, _), output = unbroken, tmp_path / "db.h5"
    interrupt(study, output)
    written = interrupt(study, output)  # which stops as soon as it has counted them
    (data,) = tmp_path.glob("*.partial-*/*.data")
    data.write_bytes(data.read_bytes()[:-100_000])
    assert 0 < resume(study, output) < written
    assert_same(output, expected)


def test_blocks_lost_between_whole_ones_are_solved_again(unbroken, tmp_path):
    (study, expected, _), output = unbroken, tmp_path / "db.h5"
    interrupt(study, output)
    written = interrupt(study, output)
    (journal,) = tmp_path.glob("*.partial-*/*.journal")
    records = np.fromfile(journal, "V16")
    records[::2] = bytes(16)
    records.tofile(journal)
    assert 0 < resume(study, output) < written
    assert_same(output, expected)


def test_leftovers_of_another_study_or_version_are_never_mixed_in(unbroken, tmp_path, monkeypatch):
    (study, expected, _), output = unbroken, tmp_path / "out" / "db.h5"
    interrupt(study_file(tmp_path, CONDITIONS, seed=1), output)
    with monkeypatch.context() as patch:
        patch.setattr("faultsweep.simulate.sweep.contents.CODE_ID", "another version")
        interrupt(study, output)
    assert resume(study, output) == 0
    assert_same(output, expected)
    assert list(output.parent.iterdir()) == [output]


def test_parts_carry_on_too(unbroken, tmp_path):
    (study, expected, _), output = unbroken, tmp_path / "db"
    interrupt(study, output, parts=4)
    assert not output.exists()
    assert resume(study, output, parts=4) == CASES / 4
    assert_same(output, expected)


def test_faults_drawn_in_a_table_s_conditions_carry_on(tmp_path, monkeypatch):
    study = drawn_study(tmp_path)
    simulate(study, tmp_path / "unbroken.h5").close()
    monkeypatch.setattr(plan, "BLOCK_NODES", 2000)

    def stop(done, cases):
        if done > cases / 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate(study, tmp_path / "db.h5", workers=1, progress=stop)
    assert 200 / 3 < resume(study, tmp_path / "db.h5") < 200
    assert_same(tmp_path / "unbroken.h5", tmp_path / "db.h5")

"""Preprocess a simulated study on a Dask cluster that loses a worker, and compare it with one machine's results.

The scheduler and two workers each get a Linux network namespace, on a network that reaches nothing else. It needs
iproute2 and the `cluster` extra. Run it as `python scripts/dask_across_hosts.py`.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
NETWORK = """
mount -t tmpfs none /run; ip link set lo up
ip link add switch type bridge; ip address add 10.41.0.10/24 dev switch; ip link set switch up
for host in 1 2 3; do
  ip netns add host$host; ip link add port$host type veth peer name cable netns host$host
  ip link set port$host master switch up
  ip -n host$host address add 10.41.0.$host/24 dev cable
  ip -n host$host link set cable up; ip -n host$host link set lo up
done
"""
SCHEDULER = "tcp://10.41.0.1:8786"
CONFIG = "design: {repetitions: 3, blocks: 2, catch_trials: 20}\nsimulation: {channels: 15, sampling_rate: 128}\n"
SUBJECTS = 8
PATIENCE = 600


def start(host: int, program: str, *arguments: str) -> subprocess.Popen[bytes]:
    dask = [sys.executable, "-P", "-m", f"distributed.cli.dask_{program}", *arguments]
    options = ["--host", f"10.41.0.{host}", "--no-dashboard"]
    return subprocess.Popen(["ip", "netns", "exec", f"host{host}", *dask, *options], stderr=subprocess.DEVNULL)


def compare(folder: Path) -> None:
    import numpy as np
    import pandas as pd
    from distributed import Client

    import n400lab

    subprocess.run(["sh", "-ec", NETWORK], check=True)
    start(1, "scheduler")
    victim, _ = (start(host, "worker", SCHEDULER, "--nthreads", "1", "--no-nanny") for host in (2, 3))
    here, there = folder / "here", folder / "there"
    n400lab.init_study(here)
    (here / "config.yaml").write_text(CONFIG, encoding="utf-8")
    n400lab.simulate(here, subjects=SUBJECTS)
    shutil.copytree(here, there)
    settings = n400lab.load_settings(here)
    with Client(SCHEDULER, timeout=PATIENCE, set_as_default=False) as client, ThreadPoolExecutor() as pool:
        client.wait_for_workers(2, timeout=PATIENCE)
        work = pool.submit(n400lab.load_study, there, settings, scheduler=SCHEDULER)
        while not work.done():
            done = len(list(there.glob("results/.cache/*/*.json")))
            if done and any("10.41.0.2" in worker and tasks for worker, tasks in client.processing().items()):
                victim.kill()
                print(f"Killed a busy worker after {done} of {SUBJECTS} sessions.")
                break
            time.sleep(0.05)
        found = work.result(PATIENCE)
    assert victim.poll() is not None, "the work ended before a worker could be killed"
    expected = n400lab.load_study(here, settings, jobs=1)
    pd.testing.assert_frame_equal(found.trials, expected.trials, check_exact=True)
    for subject in expected.trials.subject.unique():
        np.testing.assert_array_equal(found.epochs(subject), expected.epochs(subject))
    print(f"All {len(found.trials):,} trials and their epochs are identical to those from one machine.")


if __name__ == "__main__":
    if sys.argv[1:] != ["--inside"] or os.getpid() != 1:  # all in the namespace ends with its first process
        sys.exit(subprocess.run([*UNSHARE, sys.executable, __file__, "--inside"]).returncode)
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch))

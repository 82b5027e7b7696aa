"""The recipes for schedulers, under the real ones, and the recipes for labels and for Faiss."""

import getpass
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from pictures import assorted, contents, fill, saved
from PIL import Image
from test_docs import examples_in, run_example

ARGUMENTS = ["resize", "my photos", "-r", "--size", "16x12"]


@pytest.fixture
def job(run, rng):
    fill(run.folder / "my photos", assorted(rng, 40))
    run("", *ARGUMENTS, "-o", "whole")
    run.env["GPUPROC"] = str(run.path)
    return run


def check_shards(job, count):
    assert contents(job.folder / "out") == contents(job.folder / "whole")
    done = [
        json.loads(file.read_text())["totals"]["ok"] for file in job.folder.glob("gpuproc-*.json")
    ]
    assert (len(done), sum(done), min(done) > 0) == (count, 40, True)


def test_gnu_parallel(job):
    if not shutil.which("parallel"):
        pytest.skip("GNU parallel is not installed")
    command = [ROOT / "recipes" / "parallel.sh", "3", *ARGUMENTS, "-o", "out"]
    subprocess.run(command, cwd=job.folder, env=job.env | {"JOBS": "3"}, check=True)
    check_shards(job, 3)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def slurm_settings(state):
    host = socket.gethostname().split(".")[0]
    return f"""
        ClusterName=test
        SlurmctldHost={host}(127.0.0.1)
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        SlurmUser={getpass.getuser()}
        AuthInfo=socket={state}/munge.socket
        StateSaveLocation={state}
        SlurmdSpoolDir={state}
        SlurmctldPidFile={state}/slurmctld.pid
        SlurmdPidFile={state}/slurmd.pid
        ProctrackType=proctrack/linuxproc
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SlurmdParameters=config_overrides
        NodeName={host} NodeAddr=127.0.0.1 CPUs=4
        PartitionName=all Nodes=ALL Default=YES
    """.replace("  ", "")


@pytest.fixture
def cluster(job):
    """Of one node, on loopback, with its own key and state."""
    if os.geteuid() or not all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"])):
        pytest.skip("needs root, and Debian's slurmctld, slurmd and slurm-client")
    with ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (state / "slurm.conf").write_text(slurm_settings(state))
        (state / "munge.key").touch(0o600)
        (state / "munge.key").write_bytes(os.urandom(128))
        job.env["SLURM_CONF"] = str(state / "slurm.conf")

        def start(*command):
            stack.callback(stack.enter_context(subprocess.Popen(command, env=job.env)).terminate)

        files = [f"--{kind}-file={state}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={state}/munge.socket", *files)
        deadline = time.monotonic() + 10
        while not (state / "munge.socket").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        yield


@pytest.mark.heavy
def test_a_slurm_job_array(job, cluster):
    def submit(tasks, **more):
        command = [
            "sbatch",
            "--wait",
            f"--array={tasks}",
            ROOT / "recipes" / "slurm.sh",
            *ARGUMENTS,
        ]
        return subprocess.run(
            [*command, "-o", "out"], cwd=job.folder, env=job.env | more, timeout=120
        ).returncode

    assert submit("1-2") == 2
    assert not (job.folder / "out").exists()
    assert submit("0-3") == 0
    check_shards(job, 4)
    shutil.rmtree(job.folder / "out")
    assert submit("1,3", SHARDS="4") == 0
    assert set() < contents(job.folder / "out").items() < contents(job.folder / "whole").items()


@pytest.mark.parametrize(
    ("allocation", "more", "threads"),
    [
        ({"SLURM_CPUS_ON_NODE": "6"}, [], ["6"]),
        ({"SLURM_CPUS_ON_NODE": "6", "SLURM_CPUS_PER_TASK": "3"}, [], ["3"]),
        ({"SLURM_CPUS_ON_NODE": "6"}, ["--threads", "2"], ["2"]),
        ({}, [], []),
    ],
)
def test_a_slurm_task_uses_the_jobs_cores(job, allocation, more, threads):
    """With the variables that Slurm sets, and a wrapper that prints gpuproc's arguments."""
    wrapper = job.folder / "wrapper"
    wrapper.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@"\nexec "{job.path}" "$@"\n')
    wrapper.chmod(0o755)
    array = {"JOB_ID": "7", "TASK_ID": "0", "TASK_MAX": "0", "TASK_COUNT": "1"}
    env = {name: value for name, value in job.env.items() if not name.startswith("SLURM_")}
    env |= {f"SLURM_ARRAY_{name}": value for name, value in array.items()} | allocation
    command = [ROOT / "recipes" / "slurm.sh", *ARGUMENTS, "-o", "out", *more]
    words = subprocess.check_output(
        command, cwd=job.folder, env=env | {"GPUPROC": str(wrapper)}, text=True
    ).splitlines()
    assert [words[i + 1] for i, word in enumerate(words) if word == "--threads"] == threads
    check_shards(job, 1)


@pytest.mark.parametrize(
    "place", ["{}/data/my photos", "data/my photos/", "./data/../data/my photos"]
)
def test_the_label_recipe_takes_any_path(run, place):
    names = ["cat/1.jpg", "cat/indoors/2.jpg", "dog/1.jpg", "emu/indoors/1.jpg"]
    picture = saved(Image.new("RGB", (8, 8)))
    fill(run.folder / "files" / "data" / "my photos", dict.fromkeys(names, picture))
    examples = examples_in(ROOT / "docs" / "training-sets.md")
    [recipe] = [text for text in examples if "labels.npy" in text]
    recipe = recipe.replace("photos/", shlex.quote(place.format(run.folder / "work")), 1)
    folder = run_example(run, run.folder / "files", recipe)
    assert np.load(folder / "labels.npy").tolist() == [0, 0, 1, 2]


@pytest.mark.unsanitized(reason="Its training takes minutes.")
def test_an_index_for_faiss_has_the_recall_of_its_own(run, rng):
    faiss = pytest.importorskip("faiss")
    mixing = rng.normal(size=(10, 32))
    base, queries = (
        (rng.normal(size=(count, 10)) @ mixing + rng.normal(0, 0.3, (count, 32))).astype("f4")
        for count in (20000, 1000)
    )
    files = run.file_for(base, "base.npy"), run.file_for(queries, "queries.npy")
    settings = run.env | {"GPUPROC": str(run.path), "LISTS": "300", "SUBSPACES": "4"}
    for command in (
        [ROOT / "recipes/ivfpq.sh", *files, "index"],
        [sys.executable, ROOT / "recipes/load_ivfpq.py", "index", "base.faiss"],
    ):
        subprocess.run(command, cwd=run.folder, env=settings, check=True)
    theirs = faiss.index_factory(32, "IVF300,PQ4np")
    theirs.train(base)
    theirs.add(base)
    truth = np.load(run.folder / "index/truth.npy")[:, :10]
    recalls = []
    for index in (faiss.read_index(str(run.folder / "base.faiss")), theirs):
        index.nprobe = 8
        found = index.search(queries, 10)[1]
        recalls.append((found[:, :, None] == truth[:, None]).any(2).mean())
    assert recalls[1] > 0.4
    assert recalls[0] > recalls[1] - 0.01
